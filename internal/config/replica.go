package config

import (
	"errors"
	"net"
	"strconv"
	"strings"
	"unicode"
)

type replicaSettings struct {
	// ReplicaOf is host:port, or empty. Once the store runs, it follows the command REPLICAOF.
	ReplicaOf      string
	SourceUser     string
	SourcePassword string
	TLSReplication bool
	ReplTimeoutS   int64
}

var replicaRows = []Setting{
	{Name: "replicaof", Alias: "slaveof", Fixed: true, Words: true, Help: "Host and port of a Redis or Valkey to follow, whose data replaces Sheaf's",
		field: field{formatSource, parseSource}},
	{Name: "masteruser", Alias: "primaryuser", Help: "The user to log in to it as, if not default",
		field: text(func(s *Settings) *string { return &s.SourceUser })},
	{Name: "masterauth", Alias: "primaryauth", Secret: true, Help: "The password",
		field: text(func(s *Settings) *string { return &s.SourcePassword })},
	{Name: "tls-replication", Default: "no", ForBinary: true, loadsTLS: true, Help: "Connect to it with TLS",
		field: boolean(func(s *Settings) *bool { return &s.TLSReplication })},
	{Name: "repl-timeout", Default: "60", Help: "Seconds of its silence after which to connect again",
		field: integer(1, maxInt32, func(s *Settings) *int64 { return &s.ReplTimeoutS })},
}

// SourceAddress checks the arguments of replicaof, and joins them.
func SourceAddress(host, port string) (string, error) {
	const maxHostBytes = 255
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return "", redisText("Invalid master port")
	}
	host = strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")
	odd := func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII || strings.ContainsRune(`[]"'/@`, r) }
	if host == "" || len(host) > maxHostBytes || strings.ContainsFunc(host, odd) {
		return "", errors.New("the host must be a name or an IP address")
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

func formatSource(s *Settings) string {
	host, port, err := net.SplitHostPort(s.ReplicaOf)
	if err != nil {
		return ""
	}
	return host + " " + port
}

func parseSource(s *Settings, text string) error {
	address, words := "", strings.Fields(text)
	switch {
	case len(words) == 0, strings.EqualFold(strings.Join(words, " "), "no one"):
	case len(words) != 2:
		return errors.New("takes a host and a port, with a space between them")
	default:
		var err error
		if address, err = SourceAddress(words[0], words[1]); err != nil {
			return err
		}
	}
	s.ReplicaOf = address
	return nil
}
