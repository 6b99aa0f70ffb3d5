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
	"github.com/sheafdb/sheaf/internal/session"
)

func serverCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "config|get", Arity: -3, Flags: Admin | NoScript, Manage: configGet, Syntax: "pattern [pattern ...]", Summary: "Returns the settings whose names match."},
		{Name: "config|set", Arity: -4, Flags: Admin | NoScript, Manage: configSet, Secret: followsSecretSetting, Syntax: "name value [name value ...]", Summary: "Changes settings, all or none."},
		{Name: "config|resetstat", Arity: 2, Flags: Admin | NoScript, Manage: configResetStat, Summary: "Sets INFO's counters to zero."},
		{Name: "time", Arity: 1, Flags: Fast, Manage: serverTime, Summary: "Returns the Unix time in seconds and microseconds."},
		{Name: "shutdown", Arity: -1, Flags: Admin | NoScript | NoMulti | AllowBusy, Manage: shutdown, Syntax: "[NOSAVE|SAVE] [NOW] [FORCE]", Summary: "Stops the server. An embedded store refuses it."},
	}}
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
			pairs = append(pairs, name, setting.Get(s.Engine.Settings().Get()))
		}
	}
	s.Out.Map(int64(len(pairs) / 2))
	for _, text := range pairs {
		s.Out.String(text)
	}
	return nil
}

func configSet(s *Session, args [][]byte) error {
	if len(args)%2 != 0 {
		return errSyntax
	}
	culprit, wasAppendOnly := args[2], s.Engine.Settings().Get().AppendOnly
	err := s.Engine.Settings().Change(func(next *config.Settings) error {
		seen := map[*config.Setting]bool{}
		for pair := range slices.Chunk(args[2:], 2) {
			culprit = echoed(pair[0])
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
		err = applyDiskSettings(s, wasAppendOnly)
	}
	if err == nil {
		s.MakeRoom() // a lower maxmemory starts to evict at once
	}
	return s.ReplyOK(err)
}

func configResetStat(s *Session, _ [][]byte) error {
	s.Stats().Reset()
	s.Engine.Keyspace().ResetStats()
	s.Engine.Scripts.ResetStats()
	s.Out.OK()
	return nil
}

func serverTime(s *Session, _ [][]byte) error {
	now := s.Time()
	s.Out.Strings(strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000))
	return nil
}

func shutdown(s *Session, args [][]byte) error {
	var mode session.ShutdownMode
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
	case s.Engine.Shutdown == nil:
		return resp.Error("ERR this store is embedded in a program, which decides when it stops")
	case s.Engine.Keyspace().Busy() && !mode.NoSave:
		return keyspace.ErrBusy
	}
	if mode.NoSave {
		s.Engine.Scripts.Stop(true)
	}
	s.Send() // the replies to what came before
	if err := s.Engine.Shutdown(mode); err != nil {
		s.Engine.Log.Error("not shutting down", "error", err)
		return resp.Error("ERR Errors trying to SHUTDOWN. Check logs.")
	}
	s.Quit()
	return nil
}

func followsSecretSetting(args [][]byte, i int) bool {
	name := strings.ToLower(string(echoed(args[i-1])))
	return strings.Contains(name, "pass") || strings.Contains(name, "auth") || strings.Contains(name, "secret")
}
