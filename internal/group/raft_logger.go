package group

import (
	"context"
	"fmt"
	"log/slog"
)

// raftLogger keeps Raft's commentary to the debug level. The node tells of what matters.
type raftLogger struct{ logger *slog.Logger }

func (l raftLogger) Debug(...any)          {}
func (l raftLogger) Debugf(string, ...any) {}

func (l raftLogger) Info(v ...any)    { l.Infof("%s", fmt.Sprint(v...)) }
func (l raftLogger) Warning(v ...any) { l.Info(v...) }
func (l raftLogger) Error(v ...any)   { l.Errorf("%s", fmt.Sprint(v...)) }
func (l raftLogger) Fatal(v ...any)   { l.Panic(v...) }
func (l raftLogger) Panic(v ...any)   { panic(fmt.Sprint(v...)) }

func (l raftLogger) Infof(format string, v ...any) {
	if l.logger.Enabled(context.Background(), slog.LevelDebug) {
		l.logger.Debug("raft", "says", fmt.Sprintf(format, v...))
	}
}

func (l raftLogger) Warningf(format string, v ...any) { l.Infof(format, v...) }
func (l raftLogger) Errorf(format string, v ...any) {
	l.logger.Error("raft", "says", fmt.Sprintf(format, v...))
}
func (l raftLogger) Fatalf(format string, v ...any) { l.Panicf(format, v...) }
func (l raftLogger) Panicf(format string, v ...any) { panic(fmt.Sprintf(format, v...)) }
