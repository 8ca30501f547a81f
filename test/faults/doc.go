// Package faults judges what clients saw of a tier against the promises in docs/guarantees.md. Its
// tests make such histories, on real processes under faults.
//
// Three or four nodes run over three Cassandra nodes. Clients send about 900 requests a second, whatever
// the answers. They generate links, race for one alias at every node, edit with and without If-Match,
// disable, delete, read and visit: at every node straight after a create, and 1 s after an edit. Another
// 100 go to links with a click limit, from people, from bots and as HEAD. At the end every link is read
// back at every node.
//
// A fault lasts from 0.3 to 12 s, and half of them get a second on top. Afterwards the tier must mend by
// itself. Cuts and skew need no root: the nodes are built with internal/testkit/shim laid under Go's net
// and time, and are otherwise the product. Cassandra's clocks and its own network are left alone.
//
// A run fails if a claim is broken, or if no operation put it to the test. The claims are these:
//
//   - P1: no visit gets 404 if it began after a 201, a 409 or an API read showed the link.
//   - P2: a code has at most one 201.
//   - P3: a visit that begins 1 s after a change was acknowledged shows that version or a later one, if its
//     node had reported a sync in the last second.
//   - P4: in an outage, or at a node that is cut off, an unedited link without a click limit redirects if
//     that node has served it since the ring last changed, even across a restart. Any other visit that gets
//     no link gets 503 with Retry-After.
//   - P5: while the ring changes or a node is harmed, and the store is not, no request at another node
//     fails. An edit may say that a rival left it in doubt, if the history has that rival.
//   - Linearizable: Porcupine finds an order for each link's writes and API reads. A failed write may take
//     effect once, at any later time, or never.
//   - Faithful: every destination and every 410 comes from a write to that link which was not refused.
//   - Syncing: where the faults left a node a quorum, at least 90% of its visits find it current.
//   - Limits: a link's redirects never exceed its limit, and no bot or HEAD sees its destination. It
//     answers 410 only once it has had them all, unless clicks are on their way back. Only a node that was
//     killed, or stopped while the store was harmed, may lose any: 1% of the limit, and those of its failed
//     visits.
//
// Across regions there are two nodes and one replica in each of three, 80 ms apart, at about 190 requests a
// second. A region is cut off, frozen or killed for 1 to 52 s, sometimes with hints off. In place of P4:
//
//   - From 30 s after a region is lost, nothing fails in the other two, but for links that were generated
//     there, unknown codes of the generated shape and changes with a rival. No claim covers the time in
//     which its Cassandra starts again, when a few requests do fail.
//   - From 5 s into a cut, the lone region redirects every unlimited link that it surely holds, generates
//     links at the nodes that were running before, and answers 503 to the rest.
package faults
