package command_test

import (
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestBits(t *testing.T) {
	storetest.New(t).Play(`
		BITPOS seen 0 => :0
		SETBIT seen 9 1 => :0
		SETBIT seen 9 1 => :1
		GET seen => "\x00@"
		GETBIT seen 4294967295 => :0
		SETBIT seen 4294967296 1 => -ERR bit offset is not an integer or out of range
		SETBIT seen 200000 1 => :0
		BITCOUNT seen => :2
		BITCOUNT seen 10 -1 BIT => :1
		BITPOS seen 1 2 => :200000
		SET ones "\xff\xff" EX 100 => +OK
		BITPOS ones 0 => :16
		BITPOS ones 0 0 -1 => :-1
		BITPOS ones 0 0 x y => -ERR syntax error
		BITCOUNT ones 0 x y => -ERR value is not an integer or out of range
		BITOP DIFF ones ones seen => :25001
		BITCOUNT ones => :15
		TTL ones => :-1
		BITOP NOT ones missing => :0
		EXISTS ones => :0
	`)
}

func TestBitFields(t *testing.T) {
	storetest.New(t).Play(`
		BITFIELD f GET u8 0 => [:0]
		EXISTS f => :0
		BITFIELD f SET u8 #1 250 INCRBY u8 8 10 OVERFLOW SAT INCRBY i8 8 -200 OVERFLOW FAIL INCRBY u8 8 128 => [:0 :4 :-128 nil]
		BITFIELD f SET u8 0 1 GET u64 0 => -ERR Invalid bitfield type...
		BITFIELD f GET i64 #9223372036854775807 => -ERR bit offset is not an integer or out of range
		BITFIELD_RO f INCRBY u8 0 1 => -ERR BITFIELD_RO only supports the GET subcommand
		GET f => "\x00\x80"
	`)
}
