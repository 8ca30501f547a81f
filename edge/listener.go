package edge

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"hopring/edge/internal/policy/reload"
)

const maxOpsConnections = 64

func (n *Node) tlsConfig() (*tls.Config, error) {
	if n.cfg.TLSCert == "" {
		return nil, nil
	}
	pair, err := reload.OpenAll([]string{n.cfg.TLSCert, n.cfg.TLSKey}, func(pem ...[]byte) (*tls.Certificate, error) {
		certificate, err := tls.X509KeyPair(pem[0], pem[1])
		return &certificate, err
	})
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	go pair.Watch(n.life, n.log)
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.Load(), nil },
	}, nil
}

// startOps uses net/http, for which the Prometheus and pprof handlers are written.
func (n *Node) startOps() error {
	if n.cfg.OpsListen == "" {
		return nil
	}
	listener, err := net.Listen("tcp", n.cfg.OpsListen)
	if err != nil {
		return fmt.Errorf("--ops-listen: %w", err)
	}
	n.opsAddr = listener.Addr().String()
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(n.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	// The command line may hold secrets, so /debug/pprof/cmdline is left out.
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := server.Serve(netutil.LimitListener(listener, maxOpsConnections)); !errors.Is(err, http.ErrServerClosed) {
			n.log.Error("the ops listener has stopped", "error", err)
		}
	}()
	n.onStop(server.Close)
	return nil
}
