// Package textfile reads text files as people save them. It also has what readers of lines
// share: a [Cursor] for scanning, and errors and warnings that name the file and the line.
// It imports nothing else of softib.
package textfile
