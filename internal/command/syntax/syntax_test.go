package syntax

import (
	"strings"
	"testing"
)

// show writes arguments with all their structure spelt out.
func show(arguments []Argument) string {
	var all []string
	for _, a := range arguments {
		text := a.Name + ":" + string(a.Type)
		if a.Parts != nil {
			text = string(a.Type) + "(" + show(a.Parts) + ")"
		}
		if a.Type == Keyword {
			text = a.Token
		} else if a.Token != "" {
			text = a.Token + "=" + text
		}
		for i, is := range []bool{a.Optional, a.Multiple, a.MultipleToken} {
			if is {
				text += "?+!"[i : i+1]
			}
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "",
		"key [key ...] timeout":           "key:key+ timeout:double",
		"score member [score member ...]": "block(score:double member:string)+",
		"[GET pattern ...]":               "GET=pattern:pattern?+!",
		"[WEIGHTS weight [weight ...]]":   "WEIGHTS=weight:double?+",
		"LEFT|RIGHT *|id":                 "oneof(LEFT RIGHT) oneof(* id:string)",
		"[NX|IFEQ value|KEEP]":            "oneof(NX IFEQ=value:string KEEP)?",
		"[AGGREGATE SUM|MIN]":             "AGGREGATE=oneof(SUM MIN)?",
		"<PX ms|PXAT unix-ms> value":      "oneof(PX=ms:integer PXAT=unix-ms:unix-time) value:string",
		"[FULL [COUNT n]] [CH] member":    "block(FULL COUNT=n:integer?)? CH? member:string",
	} {
		if got, err := Parse(text); err != nil || show(got) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", text, show(got), err, want)
		}
	}
	for _, text := range []string{"[a", "a]", "<a]", "[]", "a|", "[a|]", "a ...", "|a"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q was read as %s", text, show(got))
		}
	}
}
