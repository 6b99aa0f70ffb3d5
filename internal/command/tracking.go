package command

import (
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func trackingCommands() Family {
	return Family{Group: "connection", Flags: KeepsMark, Categories: category.Connection, Rows: []Command{
		{Name: "client|tracking", Arity: -3, Flags: NoScript | Lasting, Manage: clientTracking, Syntax: "ON|OFF [REDIRECT id] [BCAST] [PREFIX prefix ...] [OPTIN|OPTOUT] [NOLOOP]", Summary: "Has the client told when keys that it caches change."},
		{Name: "client|caching", Arity: 3, Flags: NoScript | Lasting, Manage: clientCaching, Syntax: "YES|NO", Summary: "Says whether the next command's keys are tracked, under OPTIN or OPTOUT."},
		{Name: "client|getredir", Arity: 2, Flags: NoScript | Lasting, Manage: clientGetRedirect, Summary: "Returns who gets the connection's invalidations."},
		{Name: "client|trackinginfo", Arity: 2, Flags: NoScript | Lasting, Manage: clientTrackingInfo, Summary: "Describes the connection's tracking."},
	}}
}

func clientTracking(s *Session, args [][]byte) error {
	t, err := trackingArgs(s, args[3:])
	if err != nil {
		return err
	}
	on, err := switchArg(args[2])
	if err != nil {
		return err
	}
	if !on {
		t = nil
	}
	return s.ReplyOK(s.Track(t))
}

func trackingArgs(s *Session, rest [][]byte) (t *session.Tracking, err error) {
	for t = new(session.Tracking); len(rest) > 0; rest = rest[1:] {
		switch word := rest[0]; {
		case is(word, "redirect") && len(rest) > 1:
			if rest = rest[1:]; t.Redirect != 0 {
				return nil, resp.Error("ERR A client can only redirect to a single other client")
			}
			if t.Redirect, err = intArg(rest[0]); err != nil {
				return nil, err
			}
			if s.Engine.Client(t.Redirect) == nil {
				return nil, resp.Error("ERR The client ID you want redirect to does not exist")
			}
		case is(word, "prefix") && len(rest) > 1:
			rest = rest[1:]
			t.Prefixes = append(t.Prefixes, string(rest[0]))
		case is(word, "bcast"):
			t.Broadcast = true
		case is(word, "optin"):
			t.OptIn = true
		case is(word, "optout"):
			t.OptOut = true
		case is(word, "noloop"):
			t.NoLoop = true
		default:
			return nil, errSyntax
		}
	}
	return t, nil
}

func clientCaching(s *Session, args [][]byte) error {
	switch t, yes := s.Tracking(), is(args[2], "yes"); {
	case t == nil:
		return resp.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !is(args[2], "no"):
		return errSyntax
	case yes && !t.OptIn:
		return resp.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case !yes && !t.OptOut:
		return resp.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	s.MarkNextCommand()
	s.Out.OK()
	return nil
}

func clientGetRedirect(s *Session, _ [][]byte) error {
	return s.ReplyInt(s.Tracking().Redirection(), nil)
}

func clientTrackingInfo(s *Session, _ [][]byte) error {
	flags, prefixes := s.TrackingFlags(), []string(nil)
	if t := s.Tracking(); t != nil {
		prefixes = t.Prefixes
	}
	s.Out.Map(3)
	s.Out.String("flags")
	s.Out.Set(int64(len(flags)))
	for _, flag := range flags {
		s.Out.String(flag)
	}
	s.Out.String("redirect")
	s.Out.Int(s.Tracking().Redirection())
	s.Out.String("prefixes")
	s.Out.Strings(prefixes...)
	return nil
}

func trackingClientsInfo(s *Session, r *report) {
	r.add("tracking_clients", s.Engine.Tracked().Clients)
}

func trackingStatsInfo(s *Session, r *report) {
	tracked := s.Engine.Tracked()
	r.add("tracking_total_keys", tracked.Keys)
	r.add("tracking_total_items", tracked.Items)
	r.add("tracking_total_prefixes", tracked.Prefixes)
}
