package config

import (
	"errors"
	"slices"
	"strings"
)

type accessSettings struct {
	ProtectedMode bool
	RequirePass   string
	ACLFile       string
	// Users has the words of each user line, from the name on.
	Users           [][]string
	NewUserChannels string
	ACLLogEntries   int64
}

var accessRows = []Setting{
	{Name: "protected-mode", Default: "yes", Help: "Without a password, accept only local clients",
		field: boolean(func(s *Settings) *bool { return &s.ProtectedMode })},
	{Name: "requirepass", Secret: true, Help: "Password of the default user",
		field: text(func(s *Settings) *string { return &s.RequirePass })},
	{Name: "aclfile", Fixed: true, ForLibrary: true, Path: true, Help: "File of users, read at start-up and by ACL LOAD, and written by ACL SAVE",
		field: text(func(s *Settings) *string { return &s.ACLFile })},
	{Name: "acl-pubsub-default", Default: "resetchannels", Help: "Whether a new user has every channel (allchannels) or none (resetchannels)",
		field: choice(func(s *Settings) *string { return &s.NewUserChannels }, "allchannels", "resetchannels")},
	{Name: "acllog-max-len", Default: "128", Help: "Refusals that ACL LOG keeps",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.ACLLogEntries })},
}

// declareUser keeps a user line, whose rules are checked when the store opens. As a
// flag, it may come as one value.
func (s *Settings) declareUser(words []string) error {
	if len(words) == 1 {
		words = strings.Fields(words[0])
	}
	if len(words) == 0 {
		return errors.New("needs a name")
	}
	s.Users = append(slices.Clip(s.Users), words)
	return nil
}
