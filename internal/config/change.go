package config

import (
	"errors"
	"fmt"
	"slices"
)

// A Refusal is why Live.Set changed nothing.
type Refusal struct {
	Name string // as it was given
	Err  error  // may be ErrUnknown
}

func (r *Refusal) Error() string { return fmt.Sprintf("%.100q: %v", r.Name, r.Err) }
func (r *Refusal) Unwrap() error { return r.Err }

var errImmutable = errors.New("can't set immutable config")

// Set is CONFIG SET. It takes names and values in turn, and applies all or none.
// It accepts the directives that a configuration file may have and Sheaf ignores,
// and returns those. Its error is a *Refusal.
func (l *Live) Set(pairs ...string) (ignored Ignored, err error) {
	var culprit string
	err = l.Change(func(next *Settings) error {
		var seen []*Setting
		var firstOfTLS string
		for pair := range slices.Chunk(pairs, 2) {
			culprit = pair[0]
			setting, value := Lookup(culprit), pair[1]
			switch {
			case setting == nil:
				if err := ignored.add(culprit, value); err != nil {
					return err
				}
				if needsRestart(culprit, value) {
					return errImmutable
				}
				continue
			case setting.Fixed && setting.Shown(next) == value:
				continue
			case setting.Fixed:
				return errImmutable
			case slices.Contains(seen, setting):
				return errors.New("duplicate parameter")
			case setting.loadsTLS && firstOfTLS == "":
				firstOfTLS = culprit
			}
			seen = append(seen, setting)
			if err := setting.Set(next, value); err != nil {
				return err
			}
		}
		if firstOfTLS == "" {
			return nil
		}
		// Even an unchanged name loads them, since its file may have changed.
		if err := next.LoadTLS(); err != nil {
			culprit = firstOfTLS
			return fmt.Errorf("%w %w", redisText("Unable to update TLS configuration."), err)
		}
		return nil
	})
	if err != nil {
		return Ignored{}, &Refusal{culprit, err}
	}
	return ignored, nil
}

// Reload reads the files of TLS and of secrets again. If one of either kind is bad,
// all of that kind stay as they were.
func (l *Live) Reload() error {
	return errors.Join(l.Change((*Settings).LoadTLS), l.Change((*Settings).LoadSecrets))
}
