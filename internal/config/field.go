package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A field converts one setting to and from its text. Errors are worded as Redis
// words them.
type field struct {
	Get func(s *Settings) string
	Set func(s *Settings, text string) error
}

func text(at func(*Settings) *string) field {
	return field{
		func(s *Settings) string { return *at(s) },
		func(s *Settings, text string) error { *at(s) = text; return nil },
	}
}

func words(at func(*Settings) *[]string) field {
	return field{
		func(s *Settings) string { return strings.Join(*at(s), " ") },
		func(s *Settings, text string) error { *at(s) = strings.Fields(text); return nil },
	}
}

func boolean(at func(*Settings) *bool) field {
	return field{
		func(s *Settings) string {
			if *at(s) {
				return "yes"
			}
			return "no"
		},
		func(s *Settings, text string) error {
			if !strings.EqualFold(text, "yes") && !strings.EqualFold(text, "no") {
				return errors.New("argument must be 'yes' or 'no'")
			}
			*at(s) = strings.EqualFold(text, "yes")
			return nil
		},
	}
}

func choice(at func(*Settings) *string, choices ...string) field {
	f := text(at)
	f.Set = func(s *Settings, text string) error {
		if text = strings.ToLower(text); !slices.Contains(choices, text) {
			return errors.New("argument(s) must be one of the following: " + strings.Join(choices, ", "))
		}
		*at(s) = text
		return nil
	}
	return f
}

func number(low, high int64, base int, at func(*Settings) *int64, parse func(string) (int64, error)) field {
	return field{
		func(s *Settings) string { return strconv.FormatInt(*at(s), base) },
		func(s *Settings, text string) error {
			n, err := parse(text)
			if err != nil {
				return err
			}
			if n < low || n > high {
				return fmt.Errorf("argument must be between %s and %s inclusive",
					strconv.FormatInt(low, base), strconv.FormatInt(high, base))
			}
			*at(s) = n
			return nil
		},
	}
}

func parseInteger(base int) func(string) (int64, error) {
	return func(text string) (int64, error) {
		n, err := strconv.ParseInt(text, base, 64)
		if err != nil {
			return 0, errors.New("argument couldn't be parsed into an integer")
		}
		return n, nil
	}
}

func integer(low, high int64, at func(*Settings) *int64) field {
	return number(low, high, 10, at, parseInteger(10))
}

func permissions(at func(*Settings) *int64) field { return number(0, 0o777, 8, at, parseInteger(8)) }

func size(low int64, at func(*Settings) *int64) field {
	return number(low, maxInt64, 10, at, parseSize)
}

// sizeOrPercentage keeps a percentage as a negative number.
func sizeOrPercentage(at func(*Settings) *int64) field {
	plain := size(0, at)
	return field{
		func(s *Settings) string {
			if *at(s) < 0 {
				return fmt.Sprintf("%d%%", -*at(s))
			}
			return plain.Get(s)
		},
		func(s *Settings, text string) error {
			digits, isPercentage := strings.CutSuffix(text, "%")
			percentage, err := strconv.ParseUint(digits, 10, 63)
			switch {
			case !isPercentage || err != nil:
				return plain.Set(s, text)
			case percentage > 100:
				return errors.New("percentage argument must be less or equal to 100")
			}
			*at(s) = -int64(percentage)
			return nil
		},
	}
}

var sizeUnits = map[string]int64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}

func parseSize(text string) (int64, error) {
	unitName := strings.TrimLeft(text, "0123456789")
	unit := sizeUnits[strings.ToLower(unitName)]
	n, err := strconv.ParseInt(strings.TrimSuffix(text, unitName), 10, 64)
	if err != nil || unit == 0 || n > maxInt64/unit {
		return 0, errors.New("argument must be a memory value")
	}
	return n * unit, nil
}

// A redisText is an error whose wording is Redis's, capitals and all.
type redisText string

func (e redisText) Error() string { return string(e) }
