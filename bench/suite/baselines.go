package main

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/gomodule/redigo/redis"
	"github.com/valyala/fasthttp"

	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
)

// serveBaseline is this program's other job. Its arguments are the address to listen on and, for
// redis, that of Redis and a links file.
func serveBaseline(name string, args []string) error {
	if name == "fasthttp" {
		location := []byte(workload.Destination(0))
		server := fasthttp.Server{NoDefaultServerHeader: true, NoDefaultContentType: true, Handler: func(ctx *fasthttp.RequestCtx) {
			ctx.SetStatusCode(http.StatusFound)
			ctx.Response.Header.SetCanonical([]byte("Location"), location)
		}}
		return server.ListenAndServe(args[0])
	}
	links, err := workload.ReadLinks(args[2])
	if err != nil {
		return err
	}
	pool := redis.Pool{MaxIdle: 64, Dial: func() (redis.Conn, error) { return redis.Dial("tcp", args[1]) }}
	do := func(command string, args ...any) (string, error) {
		conn := pool.Get()
		defer conn.Close()
		return redis.String(conn.Do(command, args...))
	}
	var pairs []any
	for _, l := range links {
		pairs = append(pairs, l.Path(), l.LongURL)
	}
	if _, err := do("MSET", pairs...); err != nil {
		return err
	}
	return http.ListenAndServe(args[0], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		destination, err := do("GET", r.URL.Path)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Location", destination)
		w.WriteHeader(http.StatusFound)
	}))
}

// listen starts a server on the servers' core, given the command that makes it listen on an address.
func (s *suite) listen(name string, command func(address string) ([]string, error)) (side, error) {
	addresses, err := proc.FreeAddresses(1)
	if err != nil {
		return side{}, err
	}
	args, err := command(addresses[0])
	if err != nil {
		return side{}, err
	}
	p, err := proc.Start(filepath.Join(s.dir, s.row+".log"), nil, slices.Concat(s.onServerCore, args)...)
	if err != nil {
		return side{}, err
	}
	s.ofRow = append(s.ofRow, p)
	return side{name: name, addresses: addresses, processes: []*proc.Process{p}}, p.Await(s.ctx, proc.Patience, func() bool {
		conn, err := net.Dial("tcp", addresses[0])
		return err == nil && conn.Close() == nil
	})
}

func (s *suite) startBaseline(name, kind string, args ...string) (side, error) {
	return s.listen(name, func(address string) ([]string, error) {
		self, err := os.Executable()
		return append([]string{self, "baseline", kind, address}, args...), err
	})
}

func (s *suite) startFasthttp(*fixture) (side, error) {
	return s.startBaseline("bare fasthttp", "fasthttp")
}

func (s *suite) startRedis(f *fixture) (side, error) {
	cache, err := s.listen("", func(address string) ([]string, error) {
		host, port, err := net.SplitHostPort(address)
		return []string{"redis-server", "--bind", host, "--port", port, "--save", "", "--dir", s.dir}, err
	})
	if err != nil {
		return side{}, err
	}
	server, err := s.startBaseline("net/http with Redis", "redis", cache.addresses[0], f.linksFile)
	server.processes = append(server.processes, cache.processes...)
	return server, err
}
