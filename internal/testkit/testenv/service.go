package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Service is a real server that one of the scripts runs, until its test ends.
type Service struct {
	Address string

	t      testing.TB
	script string
	env    []string
}

// StartService runs a script's server with more variables, for a test of make test-all.
func StartService(t testing.TB, script string, env ...string) *Service {
	t.Helper()
	Full(t)
	s := &Service{t: t, script: filepath.Join(Root(), "scripts", script), env: append(os.Environ(), env...)}
	if lack, err := s.command("check").CombinedOutput(); err != nil {
		Missing(t, strings.TrimSpace(string(lack)))
	}
	t.Cleanup(func() { s.run("down") })
	s.Address = s.run("up")
	return s
}

// Kill stops the service at once, and keeps its data.
func (s *Service) Kill() { s.run("kill") }

// Start brings it back.
func (s *Service) Start() { s.run("up") }

func (s *Service) command(verb string) *exec.Cmd {
	cmd := exec.Command(s.script, verb)
	cmd.Env = s.env
	return cmd
}

func (s *Service) run(verb string) string {
	s.t.Helper()
	var complaints bytes.Buffer
	cmd := s.command(verb)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return strings.TrimSpace(string(out))
}
