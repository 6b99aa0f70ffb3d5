package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/net/netutil"

	"github.com/sheafdb/sheaf/internal/cluster"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/server"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/process"
	"github.com/sheafdb/sheaf/internal/tool/console"
)

var logLevels = map[string]slog.Level{
	"debug": slog.LevelDebug, "verbose": slog.LevelDebug, "notice": slog.LevelInfo,
	"warning": slog.LevelWarn, "nothing": slog.LevelError + 1,
}

func newLogger(s *config.Settings, level *slog.LevelVar) (*slog.Logger, error) {
	out := os.Stderr
	if s.LogFile != "" {
		var err error
		if out, err = os.OpenFile(s.LogFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return nil, fmt.Errorf("logfile: %w", err)
		}
	}
	level.Set(logLevels[s.LogLevel])
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})), nil
}

// serve runs the server until a signal, SHUTDOWN or a listener's failure.
func serve(startup *config.Startup) error {
	// As in Redis, neither a hang-up nor the loss of whoever reads the log stops the server.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE)
	settings := &startup.Settings
	var level slog.LevelVar
	log, err := newLogger(settings, &level)
	if err != nil {
		return err
	}
	if settings.InGroup() {
		if err := group.Complete(settings, startup.Given); err != nil {
			return err
		}
	}
	// Listening comes first, so that a busy port is reported before a long recovery.
	listeners, err := server.Listen(settings)
	if err != nil {
		return err
	}
	defer func() {
		for _, listener := range listeners {
			listener.Close()
		}
	}()
	var web net.Listener
	descriptors := server.DescriptorLimit()
	if settings.HTTP != "" {
		if web, err = console.Listen(settings); err != nil {
			return err
		}
		defer web.Close()
		share := min(descriptors/8, console.MaxConnections)
		web, descriptors = netutil.LimitListener(web, int(share)), descriptors-share
	}
	warnOfRisks(startup, log)
	stopped := make(chan error, len(listeners)+3)
	s, closeStore, err := open(store.Options{Settings: *settings, Log: log, Fill: firstStart(startup, log)}, stopped)
	if err != nil {
		return err
	}
	s.Keyspace.Settings().Watch(func(_, next *config.Settings) { level.Set(logLevels[next.LogLevel]) })
	if err := server.FitClients(s.Keyspace.Settings(), descriptors, log); err != nil {
		return errors.Join(err, closeStore())
	}
	go reloadOn(hangUps, s.Keyspace.Settings(), log)
	go tendHeap(s.Keyspace)
	if settings.PIDFile != "" {
		if err := os.WriteFile(settings.PIDFile, fmt.Appendln(nil, os.Getpid()), 0o644); err != nil {
			log.Warn("cannot write the pidfile", "error", err)
		}
		defer os.Remove(settings.PIDFile)
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	s.Engine.Shutdown = func(mode session.ShutdownMode) error {
		if err := s.Finish(mode); err != nil {
			return err
		}
		select {
		case stopped <- nil:
		default:
		}
		return nil
	}
	var addrs []string
	for _, listener := range listeners {
		addrs = append(addrs, listener.Addr().String())
		go func() { stopped <- s.Server.Serve(listener) }()
	}
	if web != nil {
		page := console.New(s.Engine, log)
		defer page.Close()
		go func() { stopped <- page.Serve(web) }()
		log.Info("serving the console", "url", "http://"+web.Addr().String())
	}
	log.Info("Ready to accept connections", "version", session.Version, "addr", strings.Join(addrs, " "), "dir", settings.Dir)
	err = awaitStop(s, signals, stopped, log)
	log.Info("shutting down")
	return errors.Join(err, closeStore())
}

// open starts a lone store, or a node of a group, which tells stopped if it cannot go on.
func open(o store.Options, stopped chan<- error) (s *store.Store, closeStore func() error, err error) {
	if !o.Settings.InGroup() {
		s, err = store.Open(o)
		return s, s.Close, err
	}
	node, closeStore, err := openNode(group.Options{Options: o})
	if err != nil {
		return nil, nil, err
	}
	go func() {
		<-node.Failed()
		stopped <- nil // Close gives the cause
	}()
	return node.Store, closeStore, nil
}

func openNode(o group.Options) (node *group.Node, closeNode func() error, err error) {
	if !o.Settings.ClusterEnabled {
		node, err = group.Open(o)
		return node, node.Close, err
	}
	clustered, err := cluster.Open(cluster.Options{Options: o})
	if err != nil {
		return nil, nil, err
	}
	return clustered.Group, clustered.Close, nil
}

func warnOfRisks(startup *config.Startup, log *slog.Logger) {
	startup.Ignored.Log(log)
	if !startup.Settings.AppendOnly {
		log.Warn("the log is off (appendonly no), so a crash loses every write after the last snapshot")
	}
	if limit := process.MemoryLimitBytes(); limit > 0 && startup.Settings.MaxMemoryBytes > limit/3*2 {
		log.Warn("maxmemory is over two thirds of the container's memory, so the kernel may end Sheaf before it is reached",
			"maxmemory", startup.Settings.MaxMemoryBytes, "container", limit)
	}
	if _, err := os.Stat(startup.Settings.Dir); startup.DirIsFromFile && errors.Is(err, fs.ErrNotExist) {
		log.Error("THE DATA DIRECTORY IS MISSING, so Sheaf starts empty. If it should hold data, stop Sheaf and check that its volume is mounted",
			"dir", startup.Settings.Dir, "named_in", startup.Settings.File)
	}
}
