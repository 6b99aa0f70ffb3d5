package sheaf

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

// Do runs any command, in database 0, and returns its RESP3 reply as a string, an
// int64, a float64, a bool, nil, a []any or a map[string]any. An error reply is
// returned as an error with the reply's text, which matches ErrWrongType,
// ErrOutOfMemory or ErrUnwritable where one applies; inside an array it is an element
// of type error. Behind a script that has run for too long it gets BUSY, as a client does.
//
// If ctx ends while the command waits, for an element or for keys that a transaction or
// a script has locked, Do returns ctx's error and the command changes no key. One that
// manages the store, such as SAVE, may still go on.
//
// Commands that need a lasting connection, such as MULTI, SELECT and SUBSCRIBE,
// are refused: use Dial for those.
func (db *DB) Do(ctx context.Context, args ...string) (any, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	command, err := db.command(args)
	if err != nil {
		return nil, err
	}
	return result(db.store.Engine.Do(ctx, command))
}

// Do is DB.Do within the transaction, for a command on its keys. It fails with
// ErrUndeclaredKey if the command would use another. Scripts, and commands that name no
// key, are refused. As in MULTI, a command that would block replies nil.
func (tx *Tx) Do(args ...string) (any, error) {
	if tx.runner == nil {
		return nil, ErrTxDone
	}
	command, err := tx.db.command(args)
	if err != nil {
		return nil, err
	}
	reply, err := result(tx.db.store.Engine.DoWithin(&tx.runner.Pass, tx.declares, command))
	if errors.Is(err, errorReply(session.ErrUnnamedKey)) {
		return nil, ErrUndeclaredKey
	}
	return reply, err
}

func (db *DB) command(args []string) ([][]byte, error) {
	if len(args) == 0 {
		return nil, errors.New("sheaf: Do needs a command")
	}
	command := byteKeys(args)
	return command, call{}.carrying(command...).checkLengths(db.store.Keyspace.Settings().Get())
}

func result(reply resp.Reply, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	converted := goValue(reply)
	if err, failed := converted.(error); failed {
		return nil, err
	}
	return converted, nil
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
