package deploy_test

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// settings returns the words that the unit gives to a key.
func settings(t *testing.T, key string) []string {
	return strings.Fields(strings.Join(find(t, `(?m)^`+key+`=(.*)`, read(t, "hopring.service")), " "))
}

// restarts applies the rules of systemd.service(5) for Restart=on-failure to the end of a process.
func restarts(t *testing.T, state *os.ProcessState) bool {
	if policy := settings(t, "Restart"); policy[0] != "on-failure" {
		t.Fatalf("Restart=%s", policy)
	}
	end := strconv.Itoa(state.ExitCode())
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		end = unix.SignalName(status.Signal())
	}
	clean := slices.Contains([]string{"0", "SIGHUP", "SIGINT", "SIGTERM", "SIGPIPE"}, end)
	return !slices.Contains(settings(t, "RestartPreventExitStatus"), end) && (!clean || slices.Contains(settings(t, "RestartForceExitStatus"), end))
}

// underUnit prepares a program with the unit's variables and its limit on core files.
func underUnit(t *testing.T, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -c ` + settings(t, "LimitCORE")[0] + ` && exec "$@"`, "sh"}, argv...)...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(settings(t, "Environment"), "HOPRING_DATA_DIR="+cmd.Dir)
	return cmd
}

func TestTheUnitRestartsAfterAPanic(t *testing.T) {
	if os.Getenv("PANIC") != "" {
		go func() { panic("on purpose") }()
		select {}
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := underUnit(t, self, "-test.run=^"+t.Name()+"$")
	cmd.Env = append(cmd.Env, "PANIC=1")
	if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "panic: on purpose") || !restarts(t, cmd.ProcessState) {
		t.Errorf("it stays down after %s:\n%.500s", cmd.ProcessState, out)
	}
}

func TestTheUnitRestartsUnlessTheEndWasMeant(t *testing.T) {
	// Under nohup a child would ignore SIGHUP too, unless its parent handles it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	wrong := underUnit(t, testenv.Binary(t), "serve", "--cache-size", "lots")
	if _ = wrong.Run(); restarts(t, wrong.ProcessState) {
		t.Errorf("a wrong setting is tried again, after %s", wrong.ProcessState)
	}
	for sent, want := range map[syscall.Signal]bool{syscall.SIGTERM: false, syscall.SIGHUP: true, syscall.SIGQUIT: true, syscall.SIGKILL: true} {
		cmd := underUnit(t, testenv.Binary(t), "serve", "--listen", testnode.FreeAddr(t), "--ops-listen", "")
		greeting, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err == nil {
			_, err = greeting.Read(make([]byte, 1))
		}
		if err != nil || cmd.Process.Signal(sent) != nil {
			t.Fatalf("the node did not start: %v", err)
		}
		overdue := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
		if _ = cmd.Wait(); !overdue.Stop() {
			t.Errorf("%s did not end the node", unix.SignalName(sent))
		} else if restarts(t, cmd.ProcessState) != want {
			t.Errorf("%s ends in %s, and a restart is not %t", unix.SignalName(sent), cmd.ProcessState, want)
		}
	}
}

// The steps are those of docs/backup.md: root works on the directory of a user who has no name.
func TestRootRestoresForTheUnitsUser(t *testing.T) {
	setpriv := testenv.Program(t, "setpriv")
	if os.Geteuid() != 0 {
		t.Log("only root can act as two users, so this restores as one")
	}
	user := os.Geteuid()
	top, err := os.MkdirTemp("", "hopring-unit-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(top) })
	binary, state, link, backup := filepath.Join(top, "hopring"), filepath.Join(top, "private"), filepath.Join(top, "state"), filepath.Join(top, "backup")
	run(t, "install", testenv.Binary(t), binary)
	must(t, os.Chmod(top, 0o755), os.Mkdir(state, 0o700), os.Symlink(state, link))
	node := testnode.New(t, "--data-dir", link)
	if node.Binary = binary; user == 0 {
		must(t, os.Chown(state, 61184, 61184))
		node.Prefix = []string{setpriv, "--reuid=61184", "--regid=61184", "--clear-groups"}
	}

	node.Start()
	_, err = node.Client().Create(t.Context(), wire.NewLink{LongURL: "https://example.com/", CustomAlias: new("kept")})
	must(t, err)
	run(t, binary, "store", "backup", "--data-dir", link, backup)
	node.Stop()
	must(t, os.Rename(filepath.Join(link, "hopring.db"), filepath.Join(link, "hopring.db.old")))
	run(t, binary, "store", "restore", "--data-dir", link, backup)
	node.Start()
	if status, _ := node.Visit("kept"); status != 302 {
		t.Errorf("the link answers %d", status)
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}
