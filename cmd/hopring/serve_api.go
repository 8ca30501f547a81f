package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hopring/edge"
	"hopring/internal/wire"
)

func (f *serveFlags) addAPIFlags(flags *pflag.FlagSet) {
	api := &f.node.API
	flags.StringVar(&api.Listen, "api-listen", "", "`address` that takes the API and console off --listen")
	flags.StringVar(&api.AdminKey, "admin-key", "", "`key` with every right; required with --cassandra (default: made at first start, and kept in --data-dir)")
	flags.StringVar(&api.BaseURL, "base-url", "", "`URL` that short URLs start with (default: from --listen)")
	flags.StringSliceVar(&api.Schemes, "allow-scheme", []string{"http", "https"}, "all `schemes` that destinations may have")
	flags.BoolVar(&api.Anonymous, "allow-anonymous", false, "let anyone create links")
	flags.BoolVar(&api.ReadOnly, "read-only", false, "refuse changes with 503, and order no certificates; redirects and clicks go on")
}

func (f *serveFlags) checkAPI() error {
	api := &f.node.API
	api.AdminKey = strings.TrimSpace(api.AdminKey) // a secret made from a file often ends in a newline
	api.OIDC.ClientSecret = strings.TrimSpace(api.OIDC.ClientSecret)
	if api.AdminKey == "" && f.store.onCassandra() {
		return usageErrorf("--cassandra needs --admin-key (or HOPRING_ADMIN_KEY), the same on every node; openssl rand -hex 24 makes one")
	}
	if len(api.Schemes) == 0 {
		return usageErrorf("--allow-scheme needs at least one scheme")
	}
	if err := api.Check(); err != nil {
		return usageError{err}
	}
	return nil
}

// prepareAPI runs once the store is open, and greet once the node is ready. The greeting goes to
// standard output, which keeps a new key out of the log.
func (f *serveFlags) prepareAPI() (greet func(*cobra.Command, *edge.Node), err error) {
	about, flags := "", " --key KEY"
	if f.node.API.AdminKey == "" {
		if about, err = f.useLocalAdminKey(); err != nil {
			return nil, err
		}
		if flags = ""; f.store.dataDir != defaultDataDir {
			flags = " --data-dir " + shellWord(f.store.dataDir)
		}
	}
	return func(cmd *cobra.Command, node *edge.Node) {
		if f.accessLog == "-" {
			return // a program is reading, and expects only JSON
		}
		if node.APIURL() != defaultServer {
			flags += " --server " + shellWord(node.APIURL())
		}
		fmt.Fprintf(cmd.OutOrStdout(), "\n%sMake a link at %s/console/, or from another terminal:\n\n  %s shorten%s https://example.com/\n\n",
			about, node.APIURL(), invocation(), flags)
	}, nil
}

// useLocalAdminKey reads the key in the data directory or makes it, and says which for the greeting.
func (f *serveFlags) useLocalAdminKey() (about string, err error) {
	key, path := &f.node.API.AdminKey, filepath.Join(f.store.dataDir, wire.AdminKeyFile)
	if *key, err = readAdminKey(f.store.dataDir); err != nil || *key != "" {
		return fmt.Sprintf("The admin key is in %s.\n", path), err
	}
	*key = "hr_admin_" + rand.Text()
	if err := writeSecret(path, *key+"\n"); err != nil {
		// A full disk must not keep the node from redirecting.
		f.node.Logger.Warn("the admin key could not be saved", "error", err)
		return fmt.Sprintf("Admin key, until this node stops:\n\n  %s\n\n", *key), nil
	}
	return fmt.Sprintf("Admin key, shown only now and kept in %s:\n\n  %s\n\n", path, *key), nil
}

// readAdminKey returns "" if no key was made in dataDir.
func readAdminKey(dataDir string) (string, error) {
	key, err := os.ReadFile(filepath.Join(dataDir, wire.AdminKeyFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("reading the admin key: %w", err)
	}
	return strings.TrimSpace(string(key)), nil
}

// writeSecret leaves the whole text with mode 0600, or nothing: half a key would be a weak one.
func writeSecret(path, text string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".secret-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// invocation is how to run this program again. Under go run, its own path is a temporary one.
func invocation() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/hopring"
	}
	return shellWord(os.Args[0])
}

func shellWord(s string) string {
	if !strings.ContainsAny(s, " \t\n\"'`$&|;<>()[]{}*?!#~\\") {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
