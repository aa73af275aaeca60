// Package containers tests programs in containers on a host, and softib itself inside one.
package containers
