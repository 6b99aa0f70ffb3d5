package config

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// MaxMembers bounds a group, learners included.
const MaxMembers = 15

type groupSettings struct {
	Members, Join     []string
	Announce          string
	GroupName         string
	GroupSecret       string
	ElectionTimeoutMS int64
	SentinelPort      int64
	ClusterEnabled    bool
}

var groupRows = []Setting{
	{Name: "members", Fixed: true, Words: true, Help: "Addresses of a group's founders, the same on each, such as a:6379,b:6379,c:6379",
		field: addresses(func(s *Settings) *[]string { return &s.Members })},
	{Name: "join", Fixed: true, Words: true, Help: "Address of any node of a group to join, or of several",
		field: addresses(func(s *Settings) *[]string { return &s.Join })},
	{Name: "announce", Fixed: true, Help: "This node's address for clients and peers; by default, the one of members that names it",
		field: field{func(s *Settings) string { return s.Announce }, func(s *Settings, text string) (err error) {
			if s.Announce = ""; text != "" {
				s.Announce, err = ParseAddress(text)
			}
			return err
		}}},
	{Name: "group-name", Default: "mymaster", Fixed: true, Help: "The name that Sentinel clients ask for",
		field: field{func(s *Settings) string { return s.GroupName }, func(s *Settings, text string) error {
			if s.GroupName = text; text == "" || strings.ContainsFunc(text, breaksName) {
				return errors.New("argument must be one word")
			}
			return nil
		}}},
	{Name: "group-secret", Fixed: true, Secret: true, Help: "What members prove to each other; required unless all are on loopback",
		field: text(func(s *Settings) *string { return &s.GroupSecret })},
	{Name: "election-timeout", Default: "1000", Fixed: true, Help: "Milliseconds without a leader after which a group elects another",
		field: integer(50, 60_000, func(s *Settings) *int64 { return &s.ElectionTimeoutMS })},
	{Name: "sentinel-port", Default: "0", Fixed: true, Help: "A further port, on which the node calls itself a Sentinel; 0 for none",
		field: integer(0, 65535, func(s *Settings) *int64 { return &s.SentinelPort })},
	{Name: "cluster-enabled", Default: "no", Fixed: true, Help: "Be a node of a cluster; without members or join, as a group of one",
		field: boolean(func(s *Settings) *bool { return &s.ClusterEnabled })},
}

// InGroup reports whether the settings make the server a node of a group.
func (s *Settings) InGroup() bool {
	return len(s.Members) > 0 || len(s.Join) > 0 || s.Announce != "" || s.ClusterEnabled
}

func breaksName(r rune) bool { return r == ',' || unicode.IsSpace(r) || !unicode.IsPrint(r) }

// ParseAddress returns the one spelling of a node's host and port.
func ParseAddress(text string) (string, error) {
	const maxHostBytes = 253
	host, digits, err := net.SplitHostPort(strings.ToLower(text))
	port, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil || port == 0 || host == "" || len(host) > maxHostBytes || strings.ContainsFunc(host, breaksName) {
		return "", fmt.Errorf("%.80q is not a host and a port, such as a:6379", text)
	}
	return net.JoinHostPort(host, strconv.FormatUint(port, 10)), nil
}

// addresses are separated by commas or spaces.
func addresses(at func(*Settings) *[]string) field {
	return field{
		func(s *Settings) string { return strings.Join(*at(s), ",") },
		func(s *Settings, text string) error {
			var list []string
			for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
				addr, err := ParseAddress(word)
				switch {
				case err != nil:
					return err
				case slices.Contains(list, addr):
					return fmt.Errorf("%s comes twice", addr)
				case len(list) == MaxMembers:
					return fmt.Errorf("a group has at most %d members", MaxMembers)
				}
				list = append(list, addr)
			}
			*at(s) = list
			return nil
		},
	}
}
