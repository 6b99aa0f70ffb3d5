package sheaf

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
)

// Do runs any command, in database 0, and returns its RESP3 reply as a string, an
// int64, a float64, a bool, nil, a []any or a map[string]any. An error reply is
// returned as an error with the reply's text, which matches ErrWrongType,
// ErrOutOfMemory or ErrUnwritable where one applies; inside an array it is an element
// of type error. If ctx has ended, or ends while the command is blocked, Do returns
// ctx's error. Behind a script that has run for too long it gets BUSY, as a client does.
//
// Commands that need a lasting connection, such as MULTI, SELECT and SUBSCRIBE,
// are refused: use Dial for those.
func (db *DB) Do(ctx context.Context, args ...string) (any, error) {
	if len(args) == 0 {
		return nil, errors.New("sheaf: Do needs a command")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	command := byteKeys(args)
	if err := (call{}).carrying(command...).checkLengths(db.store.Keyspace.Settings().Get()); err != nil {
		return nil, err
	}
	reply, err := db.store.Engine.Do(ctx, command)
	if err != nil {
		return nil, err
	}
	result := goValue(reply)
	if err, failed := result.(error); failed {
		return nil, err
	}
	return result, nil
}

// An errorReply matches the package's errors by its code, since a script adds to the text.
type errorReply string

var errorsByCode = map[string]error{"WRONGTYPE": ErrWrongType, "OOM": ErrOutOfMemory, "MISCONF": ErrUnwritable}

func (e errorReply) Error() string { return string(e) }

func (e errorReply) Is(target error) bool {
	code, _, _ := strings.Cut(string(e), " ")
	return errors.Is(errorsByCode[code], target)
}

func goValue(reply resp.Reply) any {
	switch reply.Type {
	case '_':
		return nil
	case '-':
		return errorReply(reply.Text)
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
