package command_test

import (
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestHyperLogLogs(t *testing.T) {
	storetest.New(t, "hll-sparse-max-bytes", "30").Play(`
		PFADD a => :1
		PFADD a x y z => :1
		PFADD a x => :0
		PFADD b z u v => :1
		PFCOUNT a b missing => :5
		STRLEN a => :26
		EXPIRE a 100 => :1
		PFMERGE a b => +OK
		STRLEN a => :12304
		PFCOUNT a => :5
		GETRANGE a 8 15 => "\x05\x00\x00\x00\x00\x00\x00\x00"
		TTL a => :100
		APPEND b hello => :32
		PFCOUNT b => -INVALIDOBJ Corrupted HLL object detected
		PFMERGE fresh b => -INVALIDOBJ Corrupted HLL object detected
		EXISTS fresh => :0
		SET text "" => +OK
		PFADD text x => -WRONGTYPE Key is not a valid HyperLogLog string value.
	`)
}
