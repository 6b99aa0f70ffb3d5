package session

import (
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
)

// Tracking is one client's options. A published tracking never changes.
type Tracking struct {
	session                          *Session
	Redirect                         int64
	Broadcast, OptIn, OptOut, NoLoop bool
	Prefixes                         []string // sorted, once published
}

// maxPrefixes bounds a client's prefixes.
const maxPrefixes = 1024

func (s *Session) track(t *Tracking) {
	if t != nil || s.cache.tracking != nil {
		s.cache.tracking, s.cache.marked = t, false
		s.Engine.tracker.set(s, t)
	}
}

// rememberReads has the client told when the keys of a command next change.
func (s *Session) rememberReads(c *Command, args [][]byte) {
	t := s.cache.tracking
	if c.Flags&(ReadOnly|Script) != ReadOnly || t.Broadcast || t.OptIn && !s.cache.marked || t.OptOut && s.cache.marked {
		return
	}
	c.Keys.Each(args, func(key []byte) { s.Engine.tracker.remember(s.Tx, s.ID, key) })
	if s.waiting != nil {
		s.waiting.cached = true
	}
}

// extend checks t against the options in force, if any, and takes on their prefixes.
func (t *Tracking) extend(old *Tracking) error {
	const disableFirst = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case !t.Broadcast && len(t.Prefixes) > 0:
		return resp.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case old != nil && old.Broadcast != t.Broadcast:
		return resp.Error("ERR You can't switch BCAST mode on/off" + disableFirst)
	case t.Broadcast && (t.OptIn || t.OptOut):
		return resp.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case t.OptIn && t.OptOut:
		return resp.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case old != nil && (t.OptIn && old.OptOut || t.OptOut && old.OptIn):
		return resp.Error("ERR You can't switch OPTIN/OPTOUT mode" + disableFirst)
	}
	if t.Broadcast && len(t.Prefixes) == 0 {
		t.Prefixes = []string{""}
	}
	var existing []string
	if old != nil {
		existing = old.Prefixes
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Prefixes, existing))))
	if len(all) > maxPrefixes {
		return resp.Errorf("ERR a client may track at most %d prefixes", maxPrefixes)
	}
	for i := 1; i < len(all); i++ {
		if strings.HasPrefix(all[i], all[i-1]) {
			return overlap(all[i-1], all[i], t.Prefixes, existing)
		}
	}
	t.Prefixes = all
	return nil
}

// overlap names first the one of a and b that is new, or was given first.
func overlap(a, b string, given, existing []string) error {
	if slices.Contains(existing, a) || !slices.Contains(existing, b) && slices.Index(given, b) < slices.Index(given, a) {
		a, b = b, a
	}
	other := "another provided"
	if slices.Contains(existing, b) {
		other = "an existing"
	}
	return resp.Errorf("ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap.", a, other, b)
}

// Redirection returns who gets the invalidations: 0 for the client itself, or -1 if t is nil.
func (t *Tracking) Redirection() int64 {
	if t == nil {
		return -1
	}
	return t.Redirect
}

// Track turns tracking on, adding to the prefixes in force, or with nil turns it off.
// The options must not change afterwards.
func (s *Session) Track(t *Tracking) error {
	if t != nil {
		if err := t.extend(s.cache.tracking); err != nil {
			return err
		}
		t.session = s
	}
	s.track(t)
	return nil
}

// Tracking returns the options in force, or nil.
func (s *Session) Tracking() *Tracking { return s.cache.tracking }

// MarkNextCommand has the next command other than CLIENT tracked under OptIn, or not under OptOut.
func (s *Session) MarkNextCommand() { s.cache.marked = true }

// TrackingFlags returns the flags of CLIENT TRACKINGINFO.
func (s *Session) TrackingFlags() []string {
	t := s.cache.tracking
	if t == nil {
		return []string{"off"}
	}
	return namesOfSet([]namedFlag{
		{true, "on"}, {t.Broadcast, "bcast"}, {t.OptIn, "optin"}, {t.OptIn && s.cache.marked, "caching-yes"},
		{t.OptOut, "optout"}, {t.OptOut && s.cache.marked, "caching-no"}, {t.NoLoop, "noloop"},
		{t.Redirect != 0 && s.Engine.Client(t.Redirect) == nil, "broken_redirect"},
	})
}
