package console

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/session"
)

type slowCall struct {
	ID      int64  `json:"id"`
	AtMS    int64  `json:"at"`
	TookUS  int64  `json:"took"`
	Command string `json:"command"`
	Client  string `json:"client"`
}

// slowLog pages through the slow log, newest first. Its cursor is the ID of a page's first entry.
func (c *Console) slowLog(r *http.Request) (any, error) {
	calls, settings := c.engine.SlowCalls(math.MaxInt), c.keyspace.Settings().Get()
	page := map[string]any{"total": len(calls), "threshold": settings.SlowLogThresholdUS, "capacity": settings.SlowLogMaxLength, "next": ""}
	if cursor := r.FormValue("cursor"); cursor != "" {
		newest, err := number("cursor", cursor)
		if err != nil {
			return nil, err
		}
		calls = slices.DeleteFunc(calls, func(call session.SlowCall) bool { return call.ID > newest })
	}
	if len(calls) > pageRows {
		calls, page["next"] = calls[:pageRows], fmt.Sprint(calls[pageRows].ID)
	}
	var rows []slowCall
	for _, call := range calls {
		client := shown(strings.TrimSpace(call.Addr + " " + call.Name))
		rows = append(rows, slowCall{call.ID, call.At.UnixMilli(), call.Took.Microseconds(), commandLine(call.Args), client})
	}
	page["calls"] = rows
	return page, nil
}

// commandLine joins arguments, and quotes each that is not one plain word.
func commandLine(args []string) string {
	words := slices.Clone(args)
	for i, arg := range args {
		if quoted := strconv.Quote(arg); arg == "" || strings.ContainsAny(arg, " '") || len(quoted) != len(arg)+2 {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}
