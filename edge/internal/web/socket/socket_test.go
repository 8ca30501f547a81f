package socket

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func connect(t *testing.T) (client, server net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if client, err = net.Dial("tcp", listener.Addr().String()); err == nil {
		server, err = listener.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []net.Conn{client, server} {
		_ = c.SetDeadline(time.Now().Add(time.Minute))
		t.Cleanup(func() { c.Close() })
	}
	return client, server
}

// A signal from the poller that went missing would stall the echo.
func TestEveryByteArrivesHoweverItIsCut(t *testing.T) {
	client, server := connect(t)
	go Serve(server, func(c net.Conn) { _, _ = io.CopyBuffer(c, c, make([]byte, 1000)) })
	want, lean := make([]byte, 8<<20), Lean(client)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	go func() {
		dice := rand.New(rand.NewPCG(1, 1))
		for rest := want; len(rest) > 0; {
			n, err := lean.Write(rest[:min(len(rest), 1+dice.IntN(1<<dice.IntN(18)))])
			if rest = rest[n:]; err != nil {
				return
			}
		}
	}()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(lean, got); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the echo differs (%v)", err)
	}
}

func TestAFirstRequestMayEndTheStream(t *testing.T) {
	client, server := connect(t)
	_, _ = io.WriteString(client, "request")
	client.Close()
	Serve(server, func(c net.Conn) {
		if got, err := io.ReadAll(c); string(got) != "request" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestADeadlineEndsReadsButNotWrites(t *testing.T) {
	client, server := connect(t)
	time.AfterFunc(10*time.Millisecond, func() { _ = server.SetReadDeadline(time.Now()) })
	Serve(server, func(c net.Conn) {
		for range 2 {
			if _, err := c.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		}
		_, _ = io.WriteString(c, "timeout")
	})
	server.Close()
	if got, _ := io.ReadAll(client); string(got) != "timeout" {
		t.Errorf("got %q", got)
	}
}
