package command

import (
	"errors"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/resp"
)

func configCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "config|get", Arity: -3, Flags: Admin | NoScript, Manage: configGet, Syntax: "pattern [pattern ...]", Summary: "Returns the settings whose names match."},
		{Name: "config|set", Arity: -4, Flags: Admin | NoScript, Manage: configSet, Secret: followsSecretSetting, Syntax: "name value [name value ...]", Summary: "Changes settings, all or none."},
		{Name: "config|resetstat", Arity: 2, Flags: Admin | NoScript, Manage: configResetStat, Summary: "Sets INFO's counters to zero."},
		{Name: "config|rewrite", Arity: 2, Flags: Admin | NoScript, Manage: configRewrite, Summary: "Writes the settings in force to the configuration file."},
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
			pairs = append(pairs, name, setting.Shown(s.Engine.Settings().Get()))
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
	var pairs []string
	for pair := range slices.Chunk(args[2:], 2) {
		pairs = append(pairs, string(echoed(pair[0])), string(pair[1]))
	}
	wasAppendOnly := s.Engine.Settings().Get().AppendOnly
	ignored, err := s.Engine.Settings().Set(pairs...)
	switch refusal, refused := errors.AsType[*config.Refusal](err); {
	case errors.Is(err, config.ErrUnknown):
		return resp.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", refusal.Name)
	case refused:
		if reply, ok := errors.AsType[resp.Error](err); ok {
			return reply
		}
		return resp.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %v", refusal.Name, refusal.Err)
	}
	ignored.Log(s.Engine.Log)
	if err = applyDiskSettings(s, wasAppendOnly); err == nil {
		s.MakeRoom() // a lower maxmemory starts to evict at once
	}
	return s.ReplyOK(err)
}

// followsSecretSetting goes by the name's sound as well, for the secrets of Redis's
// that Sheaf ignores and for a name that is misspelt.
func followsSecretSetting(args [][]byte, i int) bool {
	name := strings.ToLower(string(echoed(args[i-1])))
	if setting := config.Lookup(name); setting != nil && setting.Secret {
		return true
	}
	return strings.Contains(name, "pass") || strings.Contains(name, "auth") || strings.Contains(name, "secret")
}

func configRewrite(s *Session, _ [][]byte) error {
	switch err := s.Engine.Settings().Rewrite(s.Engine.UserDirectives()); {
	case errors.Is(err, config.ErrNoFile):
		return resp.Errorf("ERR %v", err)
	case err != nil:
		s.Engine.Log.Warn("CONFIG REWRITE failed", "error", err)
		return resp.Errorf("ERR Rewriting config file: %v", err)
	}
	return s.ReplyOK(nil)
}

func configResetStat(s *Session, _ [][]byte) error {
	s.Stats().Reset()
	s.Engine.Keyspace().ResetStats()
	s.Engine.Scripts.ResetStats()
	s.Out.OK()
	return nil
}
