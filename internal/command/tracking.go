package command

import (
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("connection", []Command{
		{Name: "client|tracking", Arity: -3, Flags: NoScript, run: clientTracking, Syntax: "ON|OFF [REDIRECT id] [BCAST] [PREFIX prefix ...] [OPTIN|OPTOUT] [NOLOOP]", Summary: "Has the client told when keys that it caches change."},
		{Name: "client|caching", Arity: 3, Flags: NoScript, run: clientCaching, Syntax: "YES|NO", Summary: "Says whether the next command's keys are tracked, under OPTIN or OPTOUT."},
		{Name: "client|getredir", Arity: 2, Flags: NoScript, run: clientGetRedirect, Summary: "Returns who gets the connection's invalidations."},
		{Name: "client|trackinginfo", Arity: 2, Flags: NoScript, run: clientTrackingInfo, Summary: "Describes the connection's tracking."},
	})
	sessionResets = append(sessionResets, func(s *Session) { s.track(nil) })
	addInfo("Clients", func(s *Session, r *report) {
		clients, _ := s.engine.tracker.counts()
		r.add("tracking_clients", clients)
	})
	addInfo("Stats", func(s *Session, r *report) {
		_, keys := s.engine.tracker.counts()
		r.add("tracking_total_keys", keys)
	})
}

// tracking is one client's options. A published tracking never changes.
type tracking struct {
	session                          *Session
	redirect                         int64
	broadcast, optIn, optOut, noLoop bool
	prefixes                         []string
}

// maxPrefixes bounds a client's prefixes, which each write is compared with.
const maxPrefixes = 1024

func (s *Session) track(t *tracking) {
	if t != nil || s.tracking != nil {
		s.tracking, s.caching = t, false
		s.engine.tracker.set(s, t)
	}
}

// rememberReads has the client told when the keys of a command next change.
func (s *Session) rememberReads(c *Command, args [][]byte) {
	t := s.tracking
	if c.Flags&(ReadOnly|Script) == ReadOnly && !t.broadcast && (s.caching == t.optIn || !t.optIn && !t.optOut) {
		c.Keys.each(args, func(key []byte) { s.engine.tracker.remember(s, key) })
	}
}

func clientTracking(s *Session, args [][]byte) error {
	t, err := s.trackingArgs(args[3:])
	if err != nil {
		return err
	}
	on, err := switchArg(args[2])
	if err != nil {
		return err
	}
	if !on {
		t = nil
	} else if err := t.extend(s.tracking); err != nil {
		return err
	}
	s.track(t)
	s.out.OK()
	return nil
}

func (s *Session) trackingArgs(rest [][]byte) (t *tracking, err error) {
	for t = (&tracking{session: s}); len(rest) > 0; rest = rest[1:] {
		switch word := rest[0]; {
		case is(word, "redirect") && len(rest) > 1:
			if rest = rest[1:]; t.redirect != 0 {
				return nil, resp.Error("ERR A client can only redirect to a single other client")
			}
			if t.redirect, err = intArg(rest[0]); err != nil {
				return nil, err
			}
			if s.engine.client(t.redirect) == nil {
				return nil, resp.Error("ERR The client ID you want redirect to does not exist")
			}
		case is(word, "prefix") && len(rest) > 1:
			rest = rest[1:]
			t.prefixes = append(t.prefixes, string(rest[0]))
		case is(word, "bcast"):
			t.broadcast = true
		case is(word, "optin"):
			t.optIn = true
		case is(word, "optout"):
			t.optOut = true
		case is(word, "noloop"):
			t.noLoop = true
		default:
			return nil, errSyntax
		}
	}
	return t, nil
}

// extend checks t against the options in force, if any, and takes on their prefixes.
func (t *tracking) extend(old *tracking) error {
	const disableFirst = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case !t.broadcast && len(t.prefixes) > 0:
		return resp.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case old != nil && old.broadcast != t.broadcast:
		return resp.Error("ERR You can't switch BCAST mode on/off" + disableFirst)
	case t.broadcast && (t.optIn || t.optOut):
		return resp.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case t.optIn && t.optOut:
		return resp.Error("ERR You can't use both OPTIN and OPTOUT")
	case old != nil && (t.optIn && old.optOut || t.optOut && old.optIn):
		return resp.Error("ERR You can't switch OPTIN/OPTOUT mode" + disableFirst)
	}
	if t.broadcast && len(t.prefixes) == 0 {
		t.prefixes = []string{""}
	}
	if old != nil {
		t.prefixes = append(t.prefixes, old.prefixes...)
	}
	slices.Sort(t.prefixes)
	if t.prefixes = slices.Compact(t.prefixes); len(t.prefixes) > maxPrefixes {
		return resp.Errorf("ERR a client may track at most %d prefixes", maxPrefixes)
	}
	for i := 1; i < len(t.prefixes); i++ {
		if strings.HasPrefix(t.prefixes[i], t.prefixes[i-1]) {
			return resp.Errorf("ERR Prefix '%s' overlaps with an existing prefix '%s'. Prefixes for a single client must not overlap.", t.prefixes[i], t.prefixes[i-1])
		}
	}
	return nil
}

func clientCaching(s *Session, args [][]byte) error {
	switch t, yes := s.tracking, is(args[2], "yes"); {
	case t == nil:
		return resp.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !is(args[2], "no"):
		return errSyntax
	case yes && !t.optIn:
		return resp.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case !yes && !t.optOut:
		return resp.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	s.caching = true
	s.out.OK()
	return nil
}

func (t *tracking) redirection() int64 {
	if t == nil {
		return -1
	}
	return t.redirect
}

func clientGetRedirect(s *Session, _ [][]byte) error {
	return s.replyInt(s.tracking.redirection(), nil)
}

func clientTrackingInfo(s *Session, _ [][]byte) error {
	flags, prefixes := []string{"off"}, []string(nil)
	if t := s.tracking; t != nil {
		flags, prefixes = namesOfSet([]namedFlag{
			{true, "on"}, {t.broadcast, "bcast"}, {t.optIn, "optin"}, {t.optIn && s.caching, "caching-yes"},
			{t.optOut, "optout"}, {t.optOut && s.caching, "caching-no"}, {t.noLoop, "noloop"},
			{t.redirect != 0 && s.engine.client(t.redirect) == nil, "broken_redirect"},
		}), t.prefixes
	}
	s.out.Map(3)
	s.out.String("flags")
	s.out.Set(int64(len(flags)))
	for _, flag := range flags {
		s.out.String(flag)
	}
	s.out.String("redirect")
	s.out.Int(s.tracking.redirection())
	s.out.String("prefixes")
	s.out.Strings(prefixes...)
	return nil
}
