package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/certtest"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// startThrough starts Sheaf with a shell's command, which is given its flags.
func startThrough(t *testing.T, command string, flags ...string) *peertest.Server {
	script := filepath.Join(t.TempDir(), "start")
	syscall.ForkLock.RLock() // a child that inherited the file while it is open would make it "busy"
	err := os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nsheaf='%s'\n%s\n", os.Args[0], command), 0o700)
	syscall.ForkLock.RUnlock()
	if err != nil {
		t.Fatal(err)
	}
	return peertest.Start(t, script, flags...)
}

func send(t *testing.T, server *peertest.Server, signal syscall.Signal) {
	t.Helper()
	if err := server.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

// awaitText waits until a file, such as a log, holds text.
func awaitText(t *testing.T, path, text string) {
	t.Helper()
	peertest.Eventually(t, text, func() bool {
		content, _ := os.ReadFile(path)
		return strings.Contains(string(content), text)
	})
}

func TestClientsCannotTakeEveryDescriptor(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	server := startThrough(t, `ulimit -n 256 && exec "$sheaf" "$@"`, "--logfile", log)
	first := peertest.Dial(t, server.Addr)
	first.Expect("CONFIG GET maxclients", `["maxclients" "192"]`)
	awaitText(t, log, "maxclients is lowered")
	for range 300 {
		peertest.Dial(t, server.Addr)
	}
	peertest.Eventually(t, "the server to be full", func() bool { return strings.Contains(first.Do("INFO").Text, "connected_clients:192") })
	peertest.Dial(t, server.Addr).Want("-ERR max number of clients reached")
	first.Expect("SAVE", "+OK")
	first.Expect("CONFIG SET maxclients 193", "-ERR CONFIG SET failed (possibly related to argument 'maxclients') - The operating system is not able to handle the specified number of clients, try with 192")
}

func TestEachSignalHasItsOwnWayToStop(t *testing.T) {
	dir := t.TempDir()
	for i, c := range []struct {
		signal syscall.Signal
		flags  []string
	}{
		{syscall.SIGTERM, []string{"--save", "", "--shutdown-on-sigterm", "save"}},
		{syscall.SIGINT, []string{"--shutdown-on-sigterm", "nosave"}},
		{syscall.SIGINT, []string{"--shutdown-on-sigint", "nosave", "now"}},
	} {
		server, client := startOn(t, dir, append(c.flags, "--appendonly", "no")...)
		client.Expect("INCR starts", fmt.Sprint(":", i+1))
		send(t, server, c.signal)
		<-server.Exited()
	}
	_, client := startOn(t, dir)
	client.Expect("GET starts", `"2"`)
}

func TestASignalDoesNotDiscardWhatItCannotSave(t *testing.T) {
	dir, log := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "log")
	server, client := startOn(t, dir, "--appendonly", "no", "--logfile", log)
	client.Expect("SAVE", "+OK") // which makes the directory
	client.Expect("SET k v", "+OK")
	if err := os.Rename(dir, dir+".away"); err != nil {
		t.Fatal(err)
	}
	send(t, server, syscall.SIGTERM)
	awaitText(t, log, "not shutting down")
	client.Expect("GET k", `"v"`)
	if err := os.Rename(dir+".away", dir); err != nil {
		t.Fatal(err)
	}
	send(t, server, syscall.SIGTERM)
	<-server.Exited()
	_, client = startOn(t, dir)
	client.Expect("GET k", `"v"`)
}

func TestASignalEndsAnEndlessScript(t *testing.T) {
	for _, threshold := range []string{"0", "1"} {
		log := filepath.Join(t.TempDir(), "log")
		server, client := startOn(t, t.TempDir(), "--busy-reply-threshold", threshold, "--logfile", log)
		client.Send("EVAL", "redis.log(redis.LOG_WARNING, 'looping') while true do end", "0")
		awaitText(t, log, "looping")
		send(t, server, syscall.SIGTERM)
		awaitText(t, log, "shutting down")
		<-server.Exited()
	}
}

func TestAMissingDirectoryIsAnnounced(t *testing.T) {
	home := t.TempDir()
	t.Chdir(dirWith(t, map[string]string{"redis.conf": "dir " + home + "/unmounted\naof-timestamp-enabled yes\n"}))
	// $1 to $4 are the address, and the rest would name another directory.
	startThrough(t, `exec "$sheaf" redis.conf "$1" "$2" "$3" "$4" 2>log`)
	awaitText(t, "log", `level=ERROR msg="THE DATA DIRECTORY IS MISSING`)
	awaitText(t, "log", "cannot be cut back to a point in time")
}

func TestSettingsAndSecretsOutliveTheProcess(t *testing.T) {
	t.Chdir(dirWith(t, map[string]string{"redis.conf": "# ours\ntimeout 100 # seconds\nrequirepass-file password\n", "password": "first\n"}))
	const start = `exec "$sheaf" redis.conf "$@" --dir data`
	server := startThrough(t, start)
	client := peertest.Dial(t, server.Addr)
	client.Expect("PING", "-NOAUTH...")
	client.Expect("AUTH first", "+OK")
	client.Expect("CONFIG SET timeout 200 hz 50 lazyfree-lazy-expire yes maxmemory 1gb", "+OK")
	client.Expect("CONFIG REWRITE", "+OK")
	if dir := client.Do("CONFIG", "GET", "dir").Items[1].Text; !filepath.IsAbs(dir) {
		t.Errorf("dir is %q", dir)
	}
	if err := os.WriteFile("password", []byte("second\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	send(t, server, syscall.SIGHUP)
	peertest.Eventually(t, "the new password", func() bool { return client.Do("CONFIG", "GET", "requirepass").Items[1].Text == "second" })
	server.Kill()

	if content, _ := os.ReadFile("redis.conf"); !strings.HasPrefix(string(content), "# ours\ntimeout 200 # seconds\n") || strings.Contains(string(content), "first") {
		t.Errorf("redis.conf holds:\n%s", content)
	}
	_, port, _ := strings.Cut(startThrough(t, start).Addr, ":")
	if output, _ := runSheaf(t, "cli", "-p", port, "--pass-file", "password", "config", "get", "maxmemory"); !strings.Contains(output, "1073741824") {
		t.Errorf("with a flag, got %q", output)
	}
	t.Setenv("SHEAFCLI_AUTH_FILE", "password")
	if output, _ := runSheaf(t, "cli", "-p", port, "ping"); !strings.Contains(output, "PONG") {
		t.Errorf("with a variable, got %q", output)
	}
}

// The steps are those of docs/operations.md.
func TestRotatingCertificatesUnderLoad(t *testing.T) {
	oldRoot, newRoot := certtest.New(t, "old root", nil), certtest.New(t, "new root", nil)
	first, renewed, last := certtest.New(t, "first", oldRoot), certtest.New(t, "renewed", oldRoot), certtest.New(t, "last", newRoot)
	t.Chdir(dirWith(t, map[string]string{"ca.crt": oldRoot.CertPEM, "server.crt": first.CertPEM, "server.key": first.KeyPEM}))
	port := fmt.Sprint(peertest.FreePort(t))
	server, admin := startOn(t, "data", "--logfile", "log", "--tls-port", port, "--tls-ca-cert-file", "ca.crt", "--tls-cert-file", "server.crt", "--tls-key-file", "server.key")
	dial := func(id *certtest.Identity) (*tls.Conn, error) {
		return tls.Dial("tcp", "127.0.0.1:"+port, id.Client(oldRoot, newRoot))
	}
	push := func(conn *tls.Conn) error {
		_, err := conn.Write([]byte("RPUSH jobs x\r\n"))
		if err == nil {
			_, err = conn.Read(make([]byte, 64))
		}
		return err
	}

	// One worker keeps its connection throughout, and the other makes one for each job.
	var identity atomic.Pointer[certtest.Identity]
	var pushed [2]atomic.Int64
	var workers sync.WaitGroup
	var done atomic.Bool
	identity.Store(first)
	stop := func() { done.Store(true); workers.Wait() }
	defer stop()
	for i := range pushed {
		workers.Go(func() {
			for conn, err := dial(first); !done.Load(); pushed[i].Add(1) {
				if i == 1 && err == nil {
					conn.Close()
					conn, err = dial(identity.Load())
				}
				if err == nil {
					err = push(conn)
				}
				if err != nil {
					t.Errorf("worker %d: %v", i, err)
					return
				}
			}
		})
	}
	awaitWork := func() {
		before := [2]int64{pushed[0].Load(), pushed[1].Load()}
		peertest.Eventually(t, "work", func() bool { return t.Failed() || pushed[0].Load() > before[0]+1 && pushed[1].Load() > before[1]+1 })
	}
	serves := func(name string) bool {
		awaitWork()
		conn, err := dial(identity.Load())
		return err == nil && conn.Close() == nil && conn.ConnectionState().PeerCertificates[0].Subject.CommonName == name
	}
	write := func(name, content string) {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	write("server.crt", renewed.CertPEM) // whose key has yet to come
	send(t, server, syscall.SIGHUP)
	awaitText(t, "log", "does not match")
	admin.Expect("CONFIG SET timeout 9 tls-cert-file server.crt", "-ERR CONFIG SET failed (possibly related to argument 'tls-cert-file') - Unable to update TLS configuration...")
	if !serves("first") {
		t.Fatal("a bad pair took effect")
	}
	write("server.key", renewed.KeyPEM)
	send(t, server, syscall.SIGHUP)
	peertest.Eventually(t, "the renewed certificate", func() bool { return serves("renewed") })

	write("ca.crt", oldRoot.CertPEM+newRoot.CertPEM)
	admin.Expect("CONFIG SET tls-ca-cert-file ca.crt", "+OK")
	identity.Store(last)
	admin.Expect("CONFIG SET tls-cert-file "+last.CertFile+" tls-key-file "+last.KeyFile, "+OK")
	if !serves("last") {
		t.Fatal("CONFIG SET did not take effect")
	}
	admin.Expect("CONFIG SET tls-ca-cert-file "+newRoot.CertFile, "+OK")
	if conn, err := dial(first); err == nil && errors.Join(push(conn), conn.Close()) == nil {
		t.Error("the old authority still admits clients")
	}
	awaitWork()
	stop()
	admin.Expect("LLEN jobs", fmt.Sprint(":", pushed[0].Load()+pushed[1].Load()))
}
