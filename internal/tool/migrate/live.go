package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

// A live copy uses SCAN and DUMP rather than replication, which hosted servers
// forbid and which makes the source fork.
const scanPageKeys = "256"

var keyspaceLine = regexp.MustCompile(`(?m)^db(\d+):keys=(\d+)`)

// A copier is an import from a running server.
type copier struct {
	*Importer
	conn *remote.Conn
	// deadlineCommand is PEXPIRETIME or, before Redis 7, PTTL.
	deadlineCommand string
	done, total     int64
}

// LoadServer imports the keys and function libraries of a running server: those of
// the database onlyDB, or of all if that is empty.
func (im *Importer) LoadServer(conn *remote.Conn, onlyDB string) error {
	info, err := conn.Do("INFO")
	if err != nil {
		return err
	}
	if strings.Contains(info.Text, "cluster_enabled:1") && !im.wholeCluster {
		im.Warn("the server is a node of a cluster, and only its own keys are copied; --all-masters copies them all")
	}
	c := copier{Importer: im, conn: conn, deadlineCommand: "PEXPIRETIME"}
	if _, err := conn.Do(c.deadlineCommand, ""); err != nil && !strings.HasPrefix(err.Error(), "MOVED ") {
		c.deadlineCommand = "PTTL"
	}
	var databases []int
	for _, match := range keyspaceLine.FindAllStringSubmatch(info.Text, -1) {
		db, dbErr := strconv.Atoi(match[1])
		keys, keysErr := strconv.ParseInt(match[2], 10, 64)
		if err := cmp.Or(dbErr, keysErr); err != nil {
			return err
		}
		if onlyDB == "" || onlyDB == match[1] {
			databases, c.total = append(databases, db), c.total+keys
		} else {
			im.Warn(fmt.Sprintf("database %d is not copied, since the URL names database %s", db, onlyDB))
		}
	}
	for _, db := range databases {
		if err := c.copyDatabase(db); err != nil {
			return err
		}
	}
	return c.copyLibraries()
}

func (c *copier) copyLibraries() error {
	reply, err := c.conn.Do("FUNCTION", "DUMP")
	if refusal, ok := errors.AsType[resp.Error](err); ok {
		if !strings.HasPrefix(string(refusal), "ERR unknown command") {
			return c.skip("function libraries", err)
		}
		return nil // before Redis 7 there are none
	} else if err != nil {
		return err
	}
	sources, err := rdb.RestoreLibraries([]byte(reply.Text))
	for i := 0; i < len(sources) && err == nil; i++ {
		err = c.addLibrary(sources[i])
	}
	return err
}

func (c *copier) copyDatabase(db int) error {
	if db != 0 { // a cluster refuses SELECT, and the connection starts in 0 or in the only one wanted
		if _, err := c.conn.Do("SELECT", strconv.Itoa(db)); err != nil {
			return err
		}
	}
	for cursor := "0"; ; {
		page, err := c.conn.Do("SCAN", cursor, "COUNT", scanPageKeys)
		if err != nil {
			return err
		}
		if len(page.Items) != 2 {
			return fmt.Errorf("SCAN replied %.100s", page)
		}
		if err := c.copyKeys(db, page.Items[1].Items); err != nil {
			return err
		}
		if cursor = page.Items[0].Text; cursor == "0" {
			return nil
		}
	}
}

func (c *copier) copyKeys(db int, keys []resp.Reply) error {
	for _, key := range keys {
		c.conn.Send("DUMP", key.Text)
		c.conn.Send(c.deadlineCommand, key.Text)
	}
	askedMS := c.keyspace.Clock().Now().UnixMilli()
	for _, key := range keys {
		payload, payloadErr := c.conn.Receive()
		expiry, expiryErr := c.conn.Receive()
		if err := cmp.Or(payloadErr, expiryErr, remote.ErrorIn(payload), remote.ErrorIn(expiry)); err != nil {
			return fmt.Errorf("key %.200q in database %d: %w", key.Text, db, err)
		}
		const noDeadline, noKey = -1, -2
		deadline, _ := resp.ParseInt([]byte(expiry.Text))
		switch {
		case payload.Type == '_' || deadline == noKey: // gone since the scan
			continue
		case deadline == noDeadline:
			deadline = 0
		case c.deadlineCommand == "PTTL":
			deadline += askedMS
		}
		kind, v, err := ops.Undump([]byte(payload.Text), c.keyspace.Settings().Get())
		if err := c.store(db, []byte(key.Text), deadline, kind, v, err); err != nil {
			return err
		}
		c.done++
		c.Progress(c.done, c.total)
	}
	return nil
}
