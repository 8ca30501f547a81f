// Package cassandra keeps hopring's links in Apache Cassandra. It is the only package that knows
// the driver.
//
// # Lists
//
// A list is a sorted set of entries that name links, kept as a trie of partitions. Entries are written
// before their link, and a reader checks each against the link's row, so a stray one only costs time. A
// page that meets 32 dead entries in one partition removes them, and that partition takes no new ones,
// which bounds its tombstones. A node rewrites the pointers to the partitions that it uses each second, as
// a restore may have taken them away. The default domain keeps the lists of the first release. A link on an
// added domain is in that domain's lists, and in one set that all added domains share.
//
// # Search
//
// Each process fills a block of its own, so creates share their writes. A block that a process leaves open
// is read whole until a search seals it, two days later. A storage-attached index on a set of words would
// need less code, but with eight words it takes 2.4 times the CPU for each new row, and gives results in no
// order.
//
// # Regions
//
// Each statement names the level that it needs among several regions, and with one region all are sent as
// local ones. Lists are written locally, as a generated create must wait for no other region. So they are
// read from every region that answers, which also mends them after a long cut.
//
// # Loads
//
// A load remembers what it has written in a Bloom filter. A row that is surely new gets a plain write, and
// any other a conditional one. The first release takes a load's mark for a later schema, and stays out.
package cassandra
