package command

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("server", []Command{
		{Name: "config|get", Arity: -3, Flags: Admin | NoScript, run: configGet, Syntax: "pattern [pattern ...]", Summary: "Returns the settings whose names match."},
		{Name: "config|set", Arity: -4, Flags: Admin | NoScript, run: configSet, Syntax: "name value [name value ...]", Summary: "Changes settings, all or none."},
		{Name: "config|resetstat", Arity: 2, Flags: Admin | NoScript, run: configResetStat, Summary: "Sets INFO's counters to zero."},
		{Name: "time", Arity: 1, Flags: Fast, run: serverTime, Summary: "Returns the Unix time in seconds and microseconds."},
		{Name: "shutdown", Arity: -1, Flags: Admin | NoScript | NoMulti | AllowBusy, run: shutdown, Syntax: "[NOSAVE|SAVE] [NOW] [FORCE]", Summary: "Stops the server. An embedded store refuses it."},
	})
}

func configGet(s *Session, args [][]byte) error {
	patterns := make([]string, len(args)-2)
	for i, arg := range args[2:] {
		patterns[i] = strings.ToLower(string(arg))
	}
	var pairs []string
	for _, setting := range config.Table {
		for _, name := range []string{setting.Name, setting.Alias} {
			at := slices.IndexFunc(patterns, func(pattern string) bool { return glob.Match(pattern, name) })
			if name == "" || at < 0 {
				continue
			}
			if patterns[at] == name { // a client looks the reply up under its own spelling
				name = string(args[2+at])
			}
			pairs = append(pairs, name, setting.Get(s.engine.settings.Get()))
		}
	}
	s.out.Map(int64(len(pairs) / 2))
	for _, text := range pairs {
		s.out.String(text)
	}
	return nil
}

func configSet(s *Session, args [][]byte) error {
	if len(args)%2 != 0 {
		return errSyntax
	}
	culprit, wasAppendOnly := args[2], s.engine.settings.Get().AppendOnly
	err := s.engine.settings.Change(func(next *config.Settings) error {
		seen := map[*config.Setting]bool{}
		for pair := range slices.Chunk(args[2:], 2) {
			culprit = clip(pair[0], maxEchoBytes)
			setting := config.Lookup(string(culprit))
			switch {
			case setting == nil && config.IsForeign(string(culprit)):
				return errors.New("can't set immutable config: it is unsupported in Sheaf")
			case setting == nil:
				return resp.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", culprit)
			case setting.Fixed && (!setting.LiveInRedis || setting.Get(next) != string(pair[1])):
				return errors.New("can't set immutable config")
			case seen[setting]:
				return errors.New("duplicate parameter")
			}
			seen[setting] = true
			if err := setting.Set(next, string(pair[1])); err != nil {
				return err
			}
		}
		return nil
	})
	if reply := resp.Error(""); err != nil && !errors.As(err, &reply) {
		return resp.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %v", culprit, err)
	}
	if err == nil {
		err = s.applyDiskSettings(wasAppendOnly)
	}
	if err == nil && s.depth == 0 && s.engine.pause.Load() == nil {
		_ = s.runner.MakeRoom(0) // a lower maxmemory starts to evict at once, and holds even if nothing can go
	}
	return s.replyOK(err)
}

func configResetStat(s *Session, _ [][]byte) error {
	s.tally.flush(&s.engine.Stats)
	s.engine.Stats.reset()
	s.engine.keyspace.ResetStats()
	s.engine.scripts.ResetStats()
	s.out.OK()
	return nil
}

func serverTime(s *Session, _ [][]byte) error {
	now := s.engine.keyspace.Clock().Now()
	if s.inScript {
		now = s.scriptHost.freeze(now)
	}
	s.out.Strings(strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000))
	return nil
}

func shutdown(s *Session, args [][]byte) error {
	var mode ShutdownMode
	for _, arg := range args[1:] {
		switch {
		case is(arg, "save") && !mode.NoSave:
			mode.Save = true
		case is(arg, "nosave") && !mode.Save:
			mode.NoSave = true
		case is(arg, "force"):
			mode.Force = true
		case is(arg, "now"): // there are no replicas to wait for
		case is(arg, "abort") && len(args) == 2:
			return resp.Error("ERR No shutdown in progress.")
		default:
			return errSyntax
		}
	}
	switch {
	case s.engine.Shutdown == nil:
		return resp.Error("ERR this store is embedded in a program, which decides when it stops")
	case s.engine.keyspace.Busy() && !mode.NoSave:
		return keyspace.ErrBusy
	}
	if mode.NoSave {
		s.engine.scripts.Stop(true)
	}
	s.send() // the replies to what came before
	if err := s.engine.Shutdown(mode); err != nil {
		s.engine.log.Error("not shutting down", "error", err)
		return resp.Error("ERR Errors trying to SHUTDOWN. Check logs.")
	}
	s.closing = true
	return nil
}
