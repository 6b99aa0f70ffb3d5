package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
)

// The routes under /api/ are the page's own, and may change with it. page/api.js has their types.

// pageRows is about how many rows a page has.
const pageRows = 50

// A refusal is an error of the request, where any other is the store's.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

func invalid(field string) error {
	return refuse(http.StatusBadRequest, "the %s in this address is not valid", field)
}

func answer(ask func(r *http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := ask(r)
		if refused, ok := errors.AsType[refusal](err); ok {
			http.Error(w, refused.text, refused.status)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
		}
	})
}

// number reads a field that holds a number from 0 up, or nothing for 0.
func number(field, text string) (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, invalid(field)
	}
	return n, nil
}

func (c *Console) databaseOf(r *http.Request) (int, error) {
	db, err := number("database", r.FormValue("db"))
	if err != nil || db >= int64(c.keyspace.Databases()) {
		return 0, invalid("database")
	}
	return int(db), nil
}

// keyOf reads the key in a field of a request.
func (c *Console) keyOf(r *http.Request, field string) (keyName, error) {
	key, err := keyIDs.DecodeString(r.FormValue(field))
	if err != nil || len(key) > maxNameBytes {
		return keyName{}, invalid("key")
	}
	db, err := c.databaseOf(r)
	return nameOf(db, key), err
}
