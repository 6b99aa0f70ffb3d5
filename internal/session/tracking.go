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
	Prefixes                         []string
}

// maxPrefixes bounds a client's prefixes, which each write is compared with.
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
	if c.Flags&(ReadOnly|Script) == ReadOnly && !t.Broadcast && (s.cache.marked == t.OptIn || !t.OptIn && !t.OptOut) {
		c.Keys.Each(args, func(key []byte) { s.Engine.tracker.remember(s, key) })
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
		return resp.Error("ERR You can't use both OPTIN and OPTOUT")
	case old != nil && (t.OptIn && old.OptOut || t.OptOut && old.OptIn):
		return resp.Error("ERR You can't switch OPTIN/OPTOUT mode" + disableFirst)
	}
	if t.Broadcast && len(t.Prefixes) == 0 {
		t.Prefixes = []string{""}
	}
	if old != nil {
		t.Prefixes = append(t.Prefixes, old.Prefixes...)
	}
	slices.Sort(t.Prefixes)
	if t.Prefixes = slices.Compact(t.Prefixes); len(t.Prefixes) > maxPrefixes {
		return resp.Errorf("ERR a client may track at most %d prefixes", maxPrefixes)
	}
	for i := 1; i < len(t.Prefixes); i++ {
		if strings.HasPrefix(t.Prefixes[i], t.Prefixes[i-1]) {
			return resp.Errorf("ERR Prefix '%s' overlaps with an existing prefix '%s'. Prefixes for a single client must not overlap.", t.Prefixes[i], t.Prefixes[i-1])
		}
	}
	return nil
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

// MarkNextCommand has the next command tracked under OptIn, or not under OptOut.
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

// Tracked returns how many clients track keys, and how many keys.
func (e *Engine) Tracked() (clients, keys int) { return e.tracker.counts() }
