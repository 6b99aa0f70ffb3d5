// Package command is the table of commands, and their handlers.
//
// One row describes each command, and drives dispatch, locking, permissions, COMMAND,
// the shell's help and the reference page. Each family's file holds its rows and
// its handlers. A handler runs with its keys locked: it parses its arguments,
// calls one operation and writes one reply, or returns an error having written
// nothing. Package session runs them.
package command

import (
	"github.com/sheafdb/sheaf/internal/session"
)

// Table is every command. A family that is not listed here does not exist.
var Table = session.NewTable(
	keyCommands(), databaseCommands(), expireCommands(), dumpCommands(), objectCommands(), memoryCommands(), sortCommands(),
	listCommands(), listPopCommands(), leaseCommands(), deadLetterCommands(), pushOnceCommands(),
	setCommands(), setExpiryCommands(), setQueryCommands(),
	stringCommands(), stringCompareCommands(), stringCounterCommands(), lcsCommands(), bitmapCommands(), hllCommands(),
	hashCommands(), hashExpiryCommands(),
	zsetCommands(), zsetAlgebraCommands(), zsetPopCommands(), zsetRangeCommands(), geoCommands(), geoSearchCommands(),
	streamCommands(), streamGroupCommands(), streamInfoCommands(), streamReadCommands(), streamReferenceCommands(), streamProducerCommands(),
	multiCommands(), pubsubCommands(), scriptCommands(), functionCommands(),
	connectionCommands(), clientCommands(), trackingCommands(), pauseCommands(),
	aclCommands(),
	serverCommands(),
	configCommands(), infoCommands(), introspectCommands(), latencyCommands(), slowlogCommands(), monitorCommands(), persistenceCommands(), waitAOFCommands(),
	backupCommands(), replicaCommands(),
	groupCommands(), sentinelCommands(), clusterCommands(), clusterAdminCommands(), standaloneCommands(),
)
