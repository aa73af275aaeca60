// Package sa is the client of the subnet administrator (SA): it asks for paths and other
// records by MADs, and so works the same under any subnet manager.
//
// It is engine code: every call is made, and every callback runs, inside the fabric's lock.
// It may import madport and what that imports.
package sa
