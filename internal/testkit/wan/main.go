// Wan carries packets between the regions that scripts/wan makes, late or not at all. It does what
// netem would, on kernels that lack it.
//
//	wan serve SOCKET ROUND-TRIP NAMESPACE=ADDRESS...
//	wan ask SOCKET cut|mend A B [A B]... | cuts | rtt [ROUND-TRIP]
//
// Regions are numbered from 1, in the order of serve's arguments.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"
)

const answerTime = 30 * time.Second

func main() {
	log.SetFlags(0)
	var err error
	switch args := os.Args[1:]; {
	case len(args) > 3 && args[0] == "serve":
		err = serve(args[1], args[2], args[3:])
	case len(args) > 2 && args[0] == "ask":
		err = ask(args[1], args[2:])
	default:
		err = errors.New("this program is run by scripts/wan")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serve(socket, roundTrip string, specs []string) error {
	var regions []region
	for _, spec := range specs {
		namespace, address, _ := strings.Cut(spec, "=")
		addr, err := netip.ParseAddr(address)
		if err != nil {
			return err
		}
		device, err := openTunnel(namespace)
		if err != nil {
			return fmt.Errorf("the tunnel in %s: %w", namespace, err)
		}
		regions = append(regions, region{addr, device})
	}
	r := newRelay(regions)
	if _, err := r.obey([]string{"rtt", roundTrip}); err != nil {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	failed := make(chan error)
	for from := range regions {
		go func() { failed <- r.carryFrom(from) }()
	}
	go func() { failed <- answer(listener, r) }()
	return <-failed
}

// answer takes a line on each connection, and replies "ok" and the result, or else what is wrong.
func answer(listener net.Listener, r *relay) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		_ = conn.SetDeadline(time.Now().Add(answerTime)) // fails only for a closed connection
		if line, err := bufio.NewReader(conn).ReadString('\n'); err == nil {
			if result, err := r.obey(strings.Fields(line)); err != nil {
				fmt.Fprint(conn, err)
			} else {
				fmt.Fprint(conn, "ok\n", result)
			}
		}
		conn.Close()
	}
}

func ask(socket string, words []string) error {
	conn, err := net.DialTimeout("unix", socket, answerTime)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(answerTime)) // fails only for a closed connection
	fmt.Fprintln(conn, strings.Join(words, " "))
	reply, err := io.ReadAll(conn)
	if err != nil {
		return err
	}
	result, ok := strings.CutPrefix(string(reply), "ok\n")
	if !ok {
		return fmt.Errorf("%s: %s", words[0], reply)
	}
	fmt.Print(result)
	return nil
}
