package sheaf

import (
	"context"
	"errors"
	"strconv"

	"github.com/sheafdb/sheaf/internal/resp"
)

// Do runs any command, in database 0, and returns its RESP3 reply as a string, an
// int64, a float64, a bool, nil, a []any or a map[string]any. An error reply is
// returned as an error with the reply's text; inside an array it is an element of
// type error. If ctx ends while the command is blocked, Do returns ctx's error.
// Behind a script that has run for too long it gets BUSY, as a client does.
//
// Commands that need a lasting connection, such as MULTI, SELECT and SUBSCRIBE,
// are refused: use Dial for those.
func (db *DB) Do(ctx context.Context, args ...string) (any, error) {
	if len(args) == 0 {
		return nil, errors.New("sheaf: Do needs a command")
	}
	reply, err := db.store.Engine.Do(ctx, byteKeys(args))
	if err != nil {
		return nil, err
	}
	result := goValue(reply)
	if err, failed := result.(error); failed {
		return nil, err
	}
	return result, nil
}

func goValue(reply resp.Reply) any {
	switch reply.Type {
	case '_':
		return nil
	case '-':
		return resp.Error(reply.Text)
	case '#':
		return reply.Text == "t"
	case ':':
		n, _ := strconv.ParseInt(reply.Text, 10, 64)
		return n
	case ',':
		f, _ := strconv.ParseFloat(reply.Text, 64)
		return f
	case '=':
		return reply.Text[len("txt:"):]
	case '%':
		pairs := make(map[string]any, len(reply.Items)/2)
		for i := 0; i < len(reply.Items); i += 2 {
			pairs[reply.Items[i].Text] = goValue(reply.Items[i+1])
		}
		return pairs
	case '*', '~':
		items := make([]any, len(reply.Items))
		for i, item := range reply.Items {
			items[i] = goValue(item)
		}
		return items
	}
	return reply.Text
}
