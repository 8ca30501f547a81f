package cassandra

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"
)

func TestWhatACertificateMayName(t *testing.T) {
	// This certificate has 127.0.0.1 and example.com, which is only compared and never looked up.
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)
	server.StartTLS()
	defer server.Close()
	trust := &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	byAddress := server.Listener.Addr().String()
	byOtherName := strings.Replace(byAddress, "127.0.0.1", "localhost", 1)

	for name, c := range map[string]struct {
		cfg           Config
		address, want string
	}{
		"its address":              {Config{TLS: trust}, byAddress, ""},
		"a name of the flag":       {Config{TLS: trust, ServerNames: []string{"db.test", "example.com"}}, byOtherName, ""},
		"a contact's name":         {Config{TLS: trust, Hosts: []string{"example.com:9042"}}, byOtherName, ""},
		"another contact's IP":     {Config{TLS: trust, Hosts: []string{"127.0.0.1"}}, byOtherName, "--cassandra-server-name"},
		"a stranger":               {Config{TLS: trust, ServerNames: []string{"db.test"}}, byOtherName, "--cassandra-server-name"},
		"a name, but no authority": {Config{TLS: &tls.Config{}, ServerNames: []string{"example.com"}}, byOtherName, "x509:"},
	} {
		d := newDialer(c.cfg, addressMap{"127.0.0.1": c.address}, slog.New(slog.DiscardHandler))
		_, err := d.DialHost(t.Context(), new(gocql.HostInfo).SetConnectAddress(net.IPv4(127, 0, 0, 1)))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		d.hangUp()
	}
}

// The kernel accepts connections for a frozen node, and then nothing is said.
func TestOpenHangsUpWhenItsContextEnds(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	opened := make(chan error)
	go func() {
		_, err := Open(ctx, Config{Hosts: []string{listener.Addr().String()}, TLS: &tls.Config{}})
		opened <- err
	}()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	cancel()
	if err := <-opened; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	for err = conn.SetReadDeadline(time.Now().Add(connectTimeout - time.Second)); err == nil; {
		_, err = conn.Read(make([]byte, 4096))
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		t.Error("the connection was left open")
	}
}
