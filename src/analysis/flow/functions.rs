//! What each function does with the collections that it is given. Both directions of search read this table.

use crate::syntax::{Kind, Node};

#[derive(Clone, Copy, PartialEq)]
pub enum Handling {
    /// Looks only at whether its argument evaluates.
    Tests,
    /// Counts the elements.
    Counts,
    /// Lists the keys, and leaves the elements behind.
    ListsKeys,
    /// Lists some or all of the elements of its first argument.
    ListsElements,
    /// Lists the elements of nested lists.
    Flattens,
    /// Gives the element of its first argument that its second names.
    Picks,
    /// Gives the only element.
    TakesOnly,
    /// Gives its argument back.
    Passes,
    /// Gives one of its arguments.
    Chooses,
    /// Gives the elements of all its arguments.
    Unites,
    /// Keeps the elements, but compares them with one another or turns them into strings.
    Compares,
    /// Makes a map whose values are the elements of its second argument.
    Zips,
    /// Makes a collection of new strings or numbers.
    MakesPrimitives,
    /// May do anything with any part of its arguments.
    Observes,
}

pub fn handling(function: &str) -> Handling {
    match function {
        "can" => Handling::Tests,
        "length" => Handling::Counts,
        "keys" => Handling::ListsKeys,
        "values" | "slice" | "reverse" => Handling::ListsElements,
        "flatten" => Handling::Flattens,
        "lookup" | "element" => Handling::Picks,
        "one" => Handling::TakesOnly,
        "nonsensitive" => Handling::Passes,
        "try" | "coalesce" | "tomap" | "tolist" => Handling::Chooses,
        "merge" | "concat" => Handling::Unites,
        "toset" | "distinct" | "sort" | "compact" => Handling::Compares,
        "zipmap" => Handling::Zips,
        "split" | "fileset" | "formatlist" | "range" => Handling::MakesPrimitives,
        _ => Handling::Observes,
    }
}

/// Whether a conditional or a call may convert the values that meet in it to one type.
pub fn converts(code: Node<'_>) -> bool {
    code.kind() == Kind::Conditional
        || code.kind() == Kind::Call
            && matches!(code.name(), "coalesce" | "tomap" | "tolist" | "concat")
}
