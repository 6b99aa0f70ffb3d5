package config

import "strings"

type notificationsSettings struct {
	KeyspaceEvents Events
}

var notificationsRows = []Setting{
	{Name: "notify-keyspace-events", Help: "Which changes to keys are published: K or E for the kind of channel, and letters for the classes of event",
		field: field{formatEvents, parseEvents}},
}

// Events says which keyspace notifications are published, and on which channels.
type Events uint16

// The flags, in the order of eventLetters.
const (
	GenericEvents Events = 1 << iota
	StringEvents
	ListEvents
	SetEvents
	HashEvents
	ZSetEvents
	ExpiredEvents
	EvictedEvents
	StreamEvents
	moduleEvents // part of A in Redis; with no modules, there are none
	NewKeyEvents
	OnKeyChannel
	OnEventChannel
	MissEvents

	// usualEvents is what the letter A stands for.
	usualEvents = moduleEvents<<1 - 1
)

const eventLetters = "g$lshzxetdnKEm"

func formatEvents(s *Settings) string {
	events, letters := s.KeyspaceEvents, ""
	if events&usualEvents == usualEvents {
		events, letters = events&^usualEvents, "A"
	}
	for i, letter := range eventLetters {
		if events&(1<<i) != 0 {
			letters += string(letter)
		}
	}
	return letters
}

func parseEvents(s *Settings, letters string) error {
	var events Events
	for _, letter := range letters {
		switch i := strings.IndexRune(eventLetters, letter); {
		case i >= 0:
			events |= 1 << i
		case letter == 'A':
			events |= usualEvents
		default:
			return redisText("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.")
		}
	}
	s.KeyspaceEvents = events
	return nil
}
