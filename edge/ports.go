package edge

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"hopring/edge/internal/web/httpd"
)

// maxAPIConnections is apart from --max-connections, so that no crowd of visitors shuts admins out.
const maxAPIConnections = 1024

// A port is an address on which the node serves HTTP.
type port struct {
	listener net.Listener
	// server is nil until serve.
	server *httpd.Server
	secure bool
}

// open listens on the address of a flag. The port closes when the node stops.
func (n *Node) open(flag, address string) (*port, error) {
	// The server times idle connections out, so TCP keep-alives would only cost system calls.
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false) // it makes every accept dearer, and one short answer has no use for it
	listener, err := config.Listen(n.life, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	n.ports = append(n.ports, &port{listener: listener})
	return n.ports[len(n.ports)-1], nil
}

func (n *Node) listen() (err error) {
	if n.public, err = n.open("--listen", n.cfg.Listen); err != nil {
		return err
	}
	if n.managing = n.public; n.cfg.API.Listen != "" {
		n.managing, err = n.open("--api-listen", n.cfg.API.Listen)
	}
	if err != nil {
		return err
	}
	n.public.secure, n.managing.secure = n.cfg.TLSCert != "", n.cfg.TLSCert != ""
	if n.cfg.HTTPS.Listen != "" {
		if n.https.port, err = n.open("--https-listen", n.cfg.HTTPS.Listen); err == nil {
			n.public.secure, n.https.port.secure = false, true
		}
	}
	return err
}

func (n *Node) startHTTP() error {
	secure, err := n.tlsConfig()
	if err != nil {
		return err
	}
	n.responses = newResponseCounts(n.registry)
	n.startAccessLog()
	// This one may fail, and a request at another port may need what it sets up.
	if err := n.startHTTPS(secure); err != nil {
		return err
	}
	n.serveVisitors(n.public, secure)
	if n.managing != n.public {
		n.managing.server = httpd.Serve(n.managing.listener, httpd.Config{
			Handler: n.handleManagement, Refuse: n.refuse, TLS: secure, MaxConns: maxAPIConnections, Log: n.log,
		})
	}
	n.registerMetrics()
	return nil
}

// serveVisitors keeps all such ports together within --max-connections.
func (n *Node) serveVisitors(p *port, secure *tls.Config) {
	if !p.secure {
		secure = nil
	}
	var beside *httpd.Server
	if n.https.port != nil {
		beside = n.https.port.server
	}
	p.server = httpd.Serve(p.listener, httpd.Config{
		Handler: n.handle, Try: n.try, Refuse: n.refuse, TLS: secure, MaxConns: n.cfg.MaxConnections, Beside: beside, Log: n.log,
	})
}

func (p *port) addr() *net.TCPAddr { return p.listener.Addr().(*net.TCPAddr) }

func (p *port) scheme() string {
	if p.secure {
		return "https"
	}
	return "http"
}

// url is where this machine reaches the port.
func (p *port) url() string {
	addr := *p.addr()
	if addr.Zone = ""; addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return p.scheme() + "://" + addr.String()
}

// closePorts lets each finish its requests.
func (n *Node) closePorts(ctx context.Context, linger time.Duration) {
	var closing sync.WaitGroup
	for _, p := range n.ports {
		closing.Go(func() {
			if p.server == nil {
				p.listener.Close()
			} else if p.server.Shutdown(ctx, linger) != nil {
				n.log.Warn("some requests were cut short")
			}
		})
	}
	closing.Wait()
}
