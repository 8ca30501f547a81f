//go:build !linux

package main

import (
	"errors"
	"os"
)

func openTunnel(string) (*os.File, error) {
	return nil, errors.New("only Linux has network namespaces")
}
