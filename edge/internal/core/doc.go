// Package core is a node without its network: it looks links up, writes them, and follows the
// journal.
//
// # Lookups
//
// An entry is checked for expiry on every hit. One that is older than an hour is read again in the
// background, but age never evicts it, so it outlasts any outage. Misses on one code share a store read.
//
// An owner never forwards. It counts as silent only if it misses pings, never because the store is slow, or
// an outage would cut nodes off from each other's caches. A node reads in place of an owner that is silent
// or has lost the store, and keeps what it reads.
//
// A create sends its link to the owner, and nobody waits for that. An unvisited link takes only free room
// and is evicted first, so a campaign cannot flush the hot set.
//
// # Several regions
//
// A row that was never edited is the same wherever it is found, so most reads are local. A node marks each
// edit and revocation in its filter. Marks are never removed, so an edited link costs a wide read at each
// miss for ever.
//
// # The rules
//
// The promises of docs/guarantees.md rest on these, and comments cite them by number. Each has tests named
// TestRuleN that fail without it: most here, 10 and 30 in store/cassandra, 17, 18 and 25 in test/regions,
// 26 and 27 in package allowance, and 31 in package events.
//
// Rule 1. The filter's "no", or a cached absence, counts only after a sync that began after the request
// came. If that sync fails, the row is read, on a small budget of its own. Without it, a link made a moment
// ago at another node answers 404.
//
// Rule 2. A block is journalled before its first id is used. Without it, other nodes' filters deny its
// links.
//
// Rule 3. A cached absence counts only while the filter denies the code's block. Without it, nothing drops
// the absence when that code is generated.
//
// Rule 4. "Absent" from a shared read counts only for requests that came before the read began. Without it,
// a request joins a read that is older than the link.
//
// Rule 5. A read that a journal entry for its code overtakes is not cached, and nobody more joins it.
// Without it, the old version is put back after it was dropped.
//
// Rule 6. A peer's link comes with the cursor from before it was read. It is discarded if the receiver
// knows a later version, or no longer remembers back to that cursor. Without it, an owner that has lost the
// store spreads stale links.
//
// Rule 7. Until a sync has reached the journal's end, a node caches nothing, shares no read and trusts no
// peer. Without it, rules 5 and 6 judge by a past that is incomplete.
//
// Rule 8. A row is proposed only when the one before is known, and the first row of a page only after a
// plain quorum read of it. A reader stops at a gap. Without it, an acknowledged entry lies where no reader
// goes.
//
// Rule 9. An answer that reports a row's state is journalled first, refusals too, and only from an applied
// write or a plain quorum read. Without it, a 409 tells of a link that still answers 404.
//
// Rule 10. A generated link's insert is stamped an hour in the past. Without it, a fast clock or a late
// duplicate undoes an edit.
//
// Rule 11. A named code of the generated shape first claims its block, unless it has been generated
// already, for another domain. Without it, a generator writes over it.
//
// Rule 12. A conditional write carries a nonce and is retried with it. An id or a block whose outcome is
// unknown is abandoned. Without it, a retry conflicts with itself, or an edit applies twice.
//
// Rule 13. A sync's read at the journal's end has 500 ms, and up to 2 s while the store is slow. Without
// it, one stalled read hides edits for seconds.
//
// Rule 14. A sync reads from the cursor's own row. If that row has changed, the node starts over. Without
// it, after a restore, the node waits for ever beyond the journal's end.
//
// Rule 15. A saved cache is checked against the journal from its own cursor, even if the filter starts from
// a later checkpoint. If that cursor is not in the journal, the cache is dropped. Without it, a link that
// was disabled while the node was down comes back.
//
// Rule 16. A new domain is stored and journalled as "adding", and takes links only a second later, when
// every current node knows it. A node that is not current syncs before it takes a host for unknown. Without
// it, the domain's visitors get the default domain's link of the same code.
//
// Rule 17. The mode for several regions is recorded in the keyspace, while it has one datacenter. A node in
// the other mode does not start. Without it, SERIAL and LOCAL_SERIAL mix, and both win.
//
// Rule 18. In that mode conditional writes use SERIAL and commit at QUORUM, and the journal, documents and
// keys are written and read at QUORUM. Without it, each region has its own winner of an alias.
//
// Rule 19. A node offers its entries to each region before its own, in order, and then to its ring's
// appender. It goes round one that is silent or has lost the store, never one that is slow. Timeouts and
// pauses grow with the round trip. Without it, rival appenders pre-empt each other for ever.
//
// Rule 20. A generated create without an Idempotency-Key is one write at LOCAL_QUORUM, and a node holds an
// hour's worth of blocks. Without it, a region that is cut off cannot create.
//
// Rule 21. A link is read locally only if the filter is complete and has no mark for it, which is tested
// under the lock that starts the read. A checkpoint without marks is ignored, and a reindex restores them.
// Without it, a replica that missed an edit serves the old version for ever.
//
// Rule 22. If a marked link cannot be read, a request that found the node behind gets the local copy,
// unless the node knows of a later version. That copy goes to no cache and no peer. Without it, a cut-off
// region loses its edited links, or keeps stale ones after the cut.
//
// Rule 23. A row is absent only if a majority lacks it and, for a code of the generated shape, every region
// does too or no generator has claimed its block. Edits and API reads ask the same. A step that fails gives
// 503, and only read repair copies a row. Without it, a link from another region answers 404, or a copy
// undoes a delete.
//
// Rule 24. Work that waits for other regions has its own gate, turns and speculation, and is refused at
// once while the region is cut off. An API key without a mark is checked locally. Without it, a cut stalls
// the requests that need no other region.
//
// Rule 25. Each region counts clicks under LOCAL_SERIAL in an index of its own. Exports, backups and
// reindexes read at EACH_QUORUM. Without it, a cut-off region drops its clicks, or a backup lacks its
// links.
//
// Rule 26. A click is handed out only after a conditional write has claimed it within the limit. A claim is
// repeated until it has a receipt, and takes effect once. Clicks in hand are claimed anew when the limit is
// lowered. Without it, a limit is exceeded, or closes early with no crash.
//
// Rule 27. A node that claims ahead says so in the counter, and gives back what it does not use. Nobody is
// refused while such a node may be alive, for up to 3 s. Without it, a link answers 410 while its last
// clicks lie unused at another node.
//
// Rule 28. A create with an Idempotency-Key first stores a pledge of its codes and nonces, with one
// conditional write. Only the try that stored it writes plainly, and its links go to caches with the cursor
// from before. Any other try inserts conditionally, and answers with the row that it finds. Without it, a
// repeat makes a twin, or undoes an edit or a delete.
//
// Rule 29. An edit archives the version that it has read before its conditional write. Whoever has written
// to a history looks at the row afterwards, unless its own write won, and erases the history or gives it
// the row's end. Without it, a version is lost, or a destination outlives its link's delete or expiry.
//
// Rule 30. A search entry is written before the conditional write that points to it, counts only while its
// link's row does, and is removed only after a write that has made it void. Without it, a refused edit
// hides a link from search, a link is found twice, or its words outlive it.
//
// Rule 31. A conditional write goes to the outbox first, and is told only if the link's row, or a later
// edit's note, has its nonce. A generated link goes there before its acknowledgement. One write moves the
// feed's end and its place in every outbox. Without it, a crash or a repeat loses an event, or a refused
// write has one.
//
// Rule 6 has two exceptions, for P4, at a node whose syncs are failing and whose lag is beyond P3's second.
// It serves an owner's link that is older than its memory, without keeping it. If it started without the
// store, it also keeps what it is handed, until rule 15 has checked it.
//
// Three things go further than the promises need:
//
//   - A write that fails between its row and its entry is journalled in the background.
//   - A node waits for its own next sync before it acknowledges an edit, so that node shows the edit at
//     once.
//   - An API read journals the row only if the filter lacks it, or if it was edited in the last hour and
//     the node has not seen that. Journalling every read would fill the journal.
package core
