package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/store"
)

// reloadOn reads certificates and secrets again at each signal.
func reloadOn(hangUps <-chan os.Signal, settings *config.Live, log *slog.Logger) {
	for range hangUps {
		if err := settings.Reload(); err != nil {
			log.Error("cannot reload, so what was loaded before stays in use", "error", err)
		} else if tls := settings.Get().TLS; tls != nil {
			log.Info("reloaded certificates and secrets", "certificate_expires", tls.Expiry())
		} else {
			log.Info("reloaded secrets")
		}
	}
}

// awaitStop returns when the store is to be closed: with what stopped gives, or after
// a signal. As in Redis, a signal whose snapshot fails leaves the server running,
// since its memory may hold the only copy.
func awaitStop(s *store.Store, signals chan os.Signal, stopped <-chan error, log *slog.Logger) error {
	defer signal.Stop(signals)
	for {
		select {
		case err := <-stopped:
			return err
		case received := <-signals:
			signal.Stop(signals) // a second signal ends the process at once
			settings := s.Keyspace.Settings().Get()
			mode := settings.OnSIGTERM
			if received == syscall.SIGINT {
				mode = settings.OnSIGINT
			}
			err := finishUnlessBusy(s, mode)
			if err == nil || settings.AppendOnly && !mode.Save {
				return err
			}
			signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
			log.Error("not shutting down, since the last snapshot failed; mend that and try again, or send SHUTDOWN NOSAVE", "error", err)
		}
	}
}

// finishUnlessBusy does not wait behind a script that may never end. Closing the store
// stops that, and then finishes.
func finishUnlessBusy(s *store.Store, mode config.ShutdownMode) error {
	finished := make(chan error, 1)
	go func() {
		finished <- s.Finish(session.ShutdownMode{Save: mode.Save, NoSave: mode.NoSave, Force: mode.Force})
	}()
	for poll := time.Tick(100 * time.Millisecond); ; {
		select {
		case err := <-finished:
			return err
		case <-poll:
			if s.Engine.Scripts.Overdue() {
				return nil
			}
		}
	}
}
