package command_test

import (
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestStrings(t *testing.T) {
	storetest.New(t).Play(`
		SET greeting hello EX 10 => +OK
		APPEND greeting " world" => :11
		GETRANGE greeting -5 -1 => "world"
		SET greeting other NX GET => "hello world"
		SET greeting again KEEPTTL => +OK
		sleep 9s
		TTL greeting => :1
		sleep 1s
		GET greeting => nil
		SETRANGE padded 2 x => :3
		GET padded => "\x00\x00x"
		SETRANGE padded 9223372036854775807 x => -ERR string exceeds maximum allowed size (proto-max-bulk-len)
	`)
}

func TestCounters(t *testing.T) {
	storetest.New(t).Play(`
		INCRBY n 9223372036854775807 => :9223372036854775807
		INCR n => -ERR increment or decrement would overflow
		OBJECT ENCODING n => "int"
		INCRBYFLOAT f 0.1 => "0.1"
		INCRBYFLOAT f 0.2 => "0.3"
		INCR f => -ERR value is not an integer or out of range
		INCRBYFLOAT f 1e999999999 => -ERR value is not a valid float
		INCRBYFLOAT f 1e-4940 => "0.3"
	`)
}

func TestLongestCommonSubsequence(t *testing.T) {
	storetest.New(t).Play(`
		MSET a ohmytext b mynewtext => +OK
		LCS a b => "mytext"
		LCS a b IDX MINMATCHLEN 3 WITHMATCHLEN => ["matches" [[[:4 :7] [:5 :8] :4]] "len" :6]
		SETRANGE long 20000 x => :20001
		LCS long long => -ERR Insufficient memory, ...
	`)
}

func TestDeleteIfEqual(t *testing.T) {
	storetest.New(t).Play(`
		DELIFEQ lock mine => :0
		SET lock mine => +OK
		DELIFEQ lock yours => :0
		DELIFEQ lock mine => :1
		RPUSH lock mine => :1
		DELIFEQ lock mine => -WRONGTYPE...
		MSETEX 2 a 1 b 2 PXAT 5 => :1
		EXISTS a b => :0
	`)
}
