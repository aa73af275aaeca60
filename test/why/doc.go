// Package why tests what "softib why" says of outages and of programs that wait.
package why
