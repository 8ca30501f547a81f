package main

import "os"

// findTempDir points TMPDIR at a directory that can be written. A container with a read-only root
// has only its volume and its shared memory.
func findTempDir(dataDir string) {
	for _, dir := range []string{os.TempDir(), dataDir, "/dev/shm"} {
		if probe, err := os.MkdirTemp(dir, "hopring-"); err == nil {
			_, _ = os.Remove(probe), os.Setenv("TMPDIR", dir) // what fails is reported where a file is made
			return
		}
	}
}
