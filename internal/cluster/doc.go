// Package cluster makes a group one of several that share out the hash slots.
// docs/scaling.md says what that promises.
//
// Each group keeps a chart of the cluster in its own log, as one of the keyspace's extras. Every
// part of a chart has one author, and a number that tells its later versions from its earlier:
//
//	the plan      which groups there are, and which slots each should have   the owner of slot 0
//	a claim       who owns a slot                                            the group that takes it
//	a roll        where a group's members are                                that group
//
// Every node keeps a link to every group's leader, which reports only what its log has committed. A
// leader merges those reports into its chart. So the other groups' parts may be late, but what a chart
// says of its own group is the truth, and is all that the group needs in order to serve. The plan
// goes wherever slot 0 goes, and needs no election or handover of its own.
//
// A leader that owns slots which the plan gives to another group moves them:
//
//	giver                                          taker
//	offers the slots                               discards any keys that it has in them
//	sends a walk of their keys, then their effects logs those, in slots that are hidden
//	logs a handover, which hides the slots
//	sends the last effects
//	once that is committed, says to take them      logs its claim
//	logs the taker's chart, and discards the keys  once that is committed, answers with its chart
//
// From its handover on the giver serves nothing in those slots, so the taker's entry alone decides
// who has them. A giver whose log holds a handover, and that has lost its connection or has just been
// elected, asks the taker's leader to settle: that one ends any intake from this giver, and answers
// with its committed chart. An intake lives in one leader's memory, for one Keyspace.Era, and so none
// can claim afterwards. Nothing else needs undoing: a leader discards whatever keys it finds in slots
// that its group neither owns nor is taking in.
//
// Lock order: Node.hiddenKeys, the shards, Node.mu.
package cluster
