package migrate

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

func importerInto(s *storetest.Store, warnings *[]string) *Importer {
	return NewImporter(s.Engine, Options{
		SkipUnsupported: true,
		Warn:            func(message string) { *warnings = append(*warnings, message) },
		Progress:        func(_, _ int64) {},
	})
}

func TestExportKeepsTheOrderOfService(t *testing.T) {
	for push, pop := range map[string]string{"LEFT": "RIGHT", "RIGHT": "LEFT"} {
		source, target := storetest.New(t), storetest.New(t)
		c := source.Client()
		c.Do(push[:1]+"PUSH", "e", "first", "second", "third")
		c.Do("LSCHEDULE", "e", pop, "PX", "172800000", "last") // behind the others, whichever end it is for
		c.Do("LSCHEDULE", "e", push, "PX", "86400000", "tomorrow")
		c.Do("LLEASE", "1", "e", pop, "600000")
		c.Do("LLEASE", "1", "e", pop, "900000")
		var file bytes.Buffer
		if _, err := Export(source.Keyspace, &file, rdb.Version, func(string) {}); err != nil {
			t.Fatal(err)
		}
		if err := importerInto(target, new([]string)).loadRDB(&file); err != nil {
			t.Fatal(err)
		}
		target.Play(pop[:1] + `POP e 9 => ["first" "second" "third" "tomorrow" "last"]`)
	}
}

func TestExportNamesWhatItLoses(t *testing.T) {
	source := storetest.New(t)
	c := source.Client()
	for _, line := range []string{
		"RPUSH jobs a b c", "LSCHEDULE jobs LEFT PX 5000 later", "LLEASE 1 jobs RIGHT 5000",
		"RPUSH retried x", "LLEASE 1 retried LEFT 1", "SADD online a b gone", "SPEXPIRE online 5000 MEMBERS 1 a",
		"SPEXPIRE online 1 MEMBERS 1 gone", "SET old v PX 1", "SET plain v",
		"HSETEX cart PX 5000 FIELDS 1 a 1", "HSETEX lapsed PX 1 FIELDS 1 a 1", "XADD log IDMPAUTO p * a 1",
	} {
		c.Do(strings.Fields(line)...)
	}
	source.Clock.Advance(time.Second)
	c.Expect("LLEN retried", ":1")

	var file bytes.Buffer
	var warnings []string
	if _, err := Export(source.Keyspace, &file, rdb.Version, func(message string) { warnings = append(warnings, message) }); err != nil {
		t.Fatal(err)
	}
	target := storetest.New(t)
	importer := importerInto(target, &warnings)
	if err := importer.loadRDB(&file); err != nil {
		t.Fatal(err)
	}
	slices.Sort(warnings)
	if want := []string{
		`key "cart" in database 0: fields that expire are written without their deadlines, which --rdb-version 12 or 80 keeps`,
		`key "jobs" in database 0: leased and scheduled elements are written as ready`,
		`key "log" in database 0: XADD's tokens are left out, and released entries go to a consumer with no name; --rdb-version 14 keeps both`,
		`key "online" in database 0: members that expire are written without their deadlines`,
		`key "retried" in database 0: counts of deliveries are left out`,
	}; !slices.Equal(warnings, want) {
		t.Errorf("warned %q", warnings)
	}
	if got, want := importer.Summary.String(), "6 keys (1 string, 2 list, 1 set, 1 hash, 1 stream) with 10 elements"; got != want {
		t.Errorf("summed up %s, want %s", got, want)
	}
	target.Play(`
		LRANGE jobs 0 -1 => ["later" "a" "b" "c"]
		SPTTL online MEMBERS 3 a b gone => [:-1 :-1 :-2]
	`)
}

func copyInto(t *testing.T, target *storetest.Store, server remote.Endpoint, url string) (warnings []string) {
	t.Helper()
	if err := server.SetURL(url); err != nil {
		t.Fatal(err)
	}
	conn, err := server.Dial(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := importerInto(target, &warnings).LoadServer(conn, server.DB); err != nil {
		t.Fatal(err)
	}
	return warnings
}

func TestCopyOneDatabaseOverTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: lender.TLS.Certificates})
	if err != nil {
		t.Fatal(err)
	}
	source := storetest.New(t, "requirepass", "word")
	go func() { _ = source.Server.Serve(listener) }() // ends with the store
	source.Play(`
		AUTH word => +OK
		SET elsewhere v => +OK
		SELECT 2 => +OK
		SET k v PX 700 => +OK
	`)
	url := "rediss://word@" + listener.Addr().String() + "/2"

	var stranger remote.Endpoint
	if err := stranger.SetURL(url); err != nil {
		t.Fatal(err)
	}
	if _, err := stranger.Dial(context.Background()); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Fatalf("an unknown authority gave %v", err)
	}
	target := storetest.New(t)
	warnings := copyInto(t, target, remote.Endpoint{Trust: remote.Trust{CAFile: authority}}, url)
	if len(warnings) != 1 || !strings.Contains(warnings[0], "database 0 is not copied") {
		t.Errorf("warned %q", warnings)
	}
	target.Play(`
		DBSIZE => :0
		SELECT 2 => +OK
		PTTL k => :700
	`)
}

// The renamed commands are those that Redis 6 lacks.
func TestCopyFromAServerWithLessAndMore(t *testing.T) {
	addr := peertest.Redis.Start(t, "--rename-command", "PEXPIRETIME", "", "--rename-command", "FUNCTION", "").Addr
	c := peertest.Dial(t, addr)
	for _, line := range []string{"SET k v EX 1000", "HSET timed f v", "HEXPIREAT timed 4000000000 FIELDS 1 f", "ARSET cells 0 v"} {
		c.Do(strings.Fields(line)...)
	}
	target := storetest.New(t)
	warnings := copyInto(t, target, remote.Endpoint{}, "redis://"+addr)
	slices.Sort(warnings)
	if want := []string{
		`key "cells" in database 0: Sheaf cannot hold an array; left it out`,
	}; !slices.Equal(warnings, want) {
		t.Errorf("warned %q", warnings)
	}
	target.Play(`
		DBSIZE => :2
		HEXPIRETIME timed FIELDS 1 f => [:4000000000]
		EXPIRE k 900 GT => :0
		EXPIRE k 1001 LT => :0
	`)
}
