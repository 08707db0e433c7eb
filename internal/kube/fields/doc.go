// Package fields addresses, compares, merges and attributes the fields of an object. Nothing in it uses the network.
//
//   - Addressing: a Path leads to a field, and a Cell is what is there. A Finder does the same for many paths.
//   - Ownership: Owners is managedFields, by Path.
//   - Comparing: Diff lists the fields in which two objects differ. A Delta is the difference inside one atomic value.
//   - Merging: Schema.Merge does what server-side apply would. Overlay merges inside an atomic value, which the server
//     cannot, and Carry moves such a change to another version of the value.
package fields
