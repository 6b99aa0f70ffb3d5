//go:build linux

package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A server is one child process, pinned to core 0, and its scratch directory.
type server struct {
	binary  string
	flags   []string
	addr    string
	dir     string
	cmd     *exec.Cmd
	exited  chan struct{}
	clients []*client
	push    string // the command that a workload of -once is to send
}

func newServer(binary string, flags []string) *server {
	if flags == nil {
		flags = []string{"--appendonly", "no"}
	}
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	must(probe.Close())
	dir, err := os.MkdirTemp("", "sheaf-bench")
	must(err)
	return &server{binary: binary, flags: flags, addr: probe.Addr().String(), dir: dir}
}

// start runs the server on whatever its directory holds, and returns how long it took to answer a PING.
func (s *server) start() time.Duration {
	_, port, _ := net.SplitHostPort(s.addr)
	args := []string{"-c", "0", s.binary, "--bind", "127.0.0.1", "--port", port, "--dir", s.dir, "--save", ""}
	cmd, exited := exec.Command("taskset", append(args, s.flags...)...), make(chan struct{})
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	began := time.Now()
	must(cmd.Start())
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // being killed is the usual end
		close(exited)
	}()
	for !s.answers() {
		select {
		case <-exited:
			panic("exited at start: " + cmd.ProcessState.String())
		case <-time.After(2 * time.Millisecond):
		}
		if time.Since(began) > patience() {
			panic("not answering after " + patience().String())
		}
	}
	return time.Since(began)
}

// answers is false until the server listens and has loaded its data.
func (s *server) answers() bool {
	conn, err := net.Dial("tcp", s.addr)
	if err != nil {
		return false
	}
	defer conn.Close()
	must(conn.SetDeadline(time.Now().Add(patience())))
	if _, err := conn.Write(encode(nil, "PING")); err != nil {
		return false
	}
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return line == "+PONG\r\n"
}

// kill ends the process as a crash would and keeps its directory, so that start can follow.
func (s *server) kill() {
	for _, c := range s.clients {
		c.conn.Close()
	}
	s.clients = nil
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // it may have ended by itself
		<-s.exited
	}
}

func (s *server) discard() {
	s.kill()
	must(os.RemoveAll(s.dir))
}

// knows reports whether the server has a command.
func (s *server) knows(command string) bool {
	c := s.connect()
	c.send(encode(nil, "COMMAND", "INFO", command))
	c.header()
	return c.receive() > 0
}

// cpu is the processor time that all the server's threads have used, kernel time included.
func (s *server) cpu() time.Duration {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.cmd.Process.Pid))
	must(err)
	var total int64
	for _, thread := range threads {
		if text, err := os.ReadFile(thread); err == nil {
			ns, _ := strconv.ParseInt(strings.Fields(string(text))[0], 10, 64)
			total += ns
		}
	}
	return time.Duration(total)
}

// residentMiB is the whole process's resident size after one idle second.
func (s *server) residentMiB() float64 {
	time.Sleep(time.Second)
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.cmd.Process.Pid))
	must(err)
	pages, err := strconv.Atoi(strings.Fields(string(text))[1])
	must(err)
	return float64(pages*os.Getpagesize()) / (1 << 20)
}
