//! Reads the trees that `lspci -t` and lstopo draw.

/// Returns each function's path from `sys/devices`, with the name that `lspci -tv` gives it.
pub fn functions(drawing: &str) -> Vec<(String, String)> {
    // Each bus or bridge to the left of the current column has its column, the bus below it, and
    // its path here.
    let mut above: Vec<(usize, String, String)> = Vec::new();
    let mut functions = Vec::new();
    for line in drawing.lines().filter(|line| line.contains('-') && line.is_ascii()) {
        for column in 1..line.len() {
            let rest = &line[column..];
            let is_bus = rest.starts_with('[') && rest.get(5..6) == Some(":");
            let is_function = line[..column].ends_with('-') && rest.get(2..3) == Some(".");
            if !is_bus && !is_function {
                continue;
            }
            above.retain(|(start, ..)| *start < column);
            if is_bus {
                let path =
                    above.last().map_or(format!("pci{}", &rest[1..8]), |(_, _, path)| path.clone());
                above.push((column, rest[1..8].to_owned(), path));
                continue;
            }
            let (_, bus, parent) = above.last().unwrap();
            let path = format!("{parent}/{bus}:{}", &rest[..4]);
            let Some(secondary) = rest[4..].strip_prefix("-[") else {
                functions.push((path, rest[4..].trim().to_owned()));
                break;
            };
            functions.push((path.clone(), "bridge".to_owned()));
            above.push((column, format!("{}:{}", &bus[..4], &secondary[..2]), path));
        }
    }
    functions
}

/// Returns the bridges above `address`, from the root port down.
pub fn parents(drawing: &str, address: &str) -> Vec<String> {
    let (path, _) =
        functions(drawing).into_iter().find(|(path, _)| path.ends_with(address)).unwrap();
    let names: Vec<_> = path.split('/').map(str::to_owned).collect();
    names[1..names.len() - 1].to_vec()
}

/// Returns the bridges that `lstopo -v` lists above `address`, and the NUMA node that it lists last
/// before that function.
pub fn lstopo_place(listing: &str, address: &str) -> (Vec<String>, u64) {
    let (before, _) = listing.split_once(&format!("busid={address}")).unwrap();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut parents, mut depth) = (Vec::new(), usize::MAX);
    for line in before.lines().rev() {
        if indent(line) < depth {
            depth = indent(line);
            parents.splice(..0, line.split_once("busid=").map(|(_, rest)| rest[..12].to_owned()));
        }
    }
    let node = before.rsplit_once("NUMANode").unwrap().1.split_once("P#").unwrap().1;
    (parents, node.split(' ').next().unwrap().parse().unwrap())
}
