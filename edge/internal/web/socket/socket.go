// Package socket makes TCP connections cheaper on Linux.
package socket
