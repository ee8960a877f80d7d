using System;
using System.Collections.Generic;

namespace Roam
{
    /// <summary>Triangles that face the side from which they run clockwise, as in Unity.</summary>
    public sealed class TriangleMesh
    {
        // Bits 0, 1 and 2 of a corner's number choose the high x, y and z.
        static readonly int[] boxFaces =
        {
            2, 6, 7, 3, 0, 1, 5, 4, 0, 2, 3, 1, 5, 7, 6, 4, 4, 6, 2, 0, 1, 3, 7, 5,
        };

        public readonly List<Vec3> Vertices = new List<Vec3>();
        public readonly List<int> Indices = new List<int>();

        public void AddBox(Vec3 min, Vec3 max)
        {
            int first = Vertices.Count;
            foreach (int corner in boxFaces)
                Vertices.Add(new Vec3((corner & 1) == 0 ? min.X : max.X,
                                      (corner & 2) == 0 ? min.Y : max.Y,
                                      (corner & 4) == 0 ? min.Z : max.Z));
            for (int i = first; i < Vertices.Count; i += 4) AddQuad(i, i + 1, i + 2, i + 3);
        }

        internal void AddQuad(int a, int b, int c, int d)
        {
            Indices.Add(a); Indices.Add(b); Indices.Add(c);
            Indices.Add(a); Indices.Add(c); Indices.Add(d);
        }
    }

    /// <summary>
    /// The server's map as meshes of under 65,536 vertices, to draw and collide with.
    /// </summary>
    public static class MapMeshes
    {
        const int TileSamples = 128, VerticesMax = 60000;

        // In cells along x and z, with the high ends left out.
        struct Block
        {
            public int MinX, MinZ, MaxX, MaxZ;
            public SolidSpan Span;
        }

        public static List<TriangleMesh> Terrain(ClientMap map)
        {
            var meshes = new List<TriangleMesh>();
            if (map.Info == null) return meshes;
            MapInfo info = map.Info.Value;
            int[] heightsMm = map.TerrainMm.IsEmpty ? new int[4] : map.TerrainMm.ToArray();
            int columns = Math.Max(2, (int)info.TerrainColumns), rows = heightsMm.Length / columns;
            Func<int, int, Vec3> sample = (column, row) => new Vec3(
                info.MinX + (info.MaxX - info.MinX) * column / (columns - 1),
                heightsMm[row * columns + column] / 1000.0,
                info.MinZ + (info.MaxZ - info.MinZ) * row / (rows - 1));

            for (int z = 0; z < rows - 1; z += TileSamples)
                for (int x = 0; x < columns - 1; x += TileSamples)
                    meshes.Add(Tile(sample, x, z, Math.Min(TileSamples + 1, columns - x),
                                    Math.Min(TileSamples + 1, rows - z)));
            return meshes;
        }

        static TriangleMesh Tile(Func<int, int, Vec3> sample, int x, int z, int columns, int rows)
        {
            var mesh = new TriangleMesh();
            for (int row = 0; row < rows; row++)
                for (int column = 0; column < columns; column++)
                {
                    int at = mesh.Vertices.Count;
                    mesh.Vertices.Add(sample(x + column, z + row));
                    if (row > 0 && column > 0)
                        mesh.AddQuad(at - columns - 1, at - 1, at, at - columns);
                }
            return mesh;
        }

        public static List<TriangleMesh> Solids(ClientMap map)
        {
            var meshes = new List<TriangleMesh>();
            MapInfo info = map.Info.GetValueOrDefault();
            for (int chunk = 0; map.TryGetChunk(chunk, out int x, out int z); chunk++)
                foreach (Block block in Blocks(map, x, z, (int)info.ChunkCells))
                {
                    if (meshes.Count == 0 || meshes[meshes.Count - 1].Vertices.Count > VerticesMax)
                        meshes.Add(new TriangleMesh());
                    meshes[meshes.Count - 1].AddBox(
                        Corner(info, block.MinX, block.Span.Bottom, block.MinZ),
                        Corner(info, block.MaxX, block.Span.Top, block.MaxZ));
                }
            return meshes;
        }

        static Vec3 Corner(MapInfo info, int cellX, double y, int cellZ) =>
            new Vec3(info.MinX + cellX * info.CellSize, y, info.MinZ + cellZ * info.CellSize);

        // Equal spans are joined along each row, and then equal runs across the rows.
        static List<Block> Blocks(ClientMap map, int firstX, int firstZ, int cells)
        {
            List<Block> blocks = new List<Block>(), runs = new List<Block>();
            var spans = new SolidSpan[ClientMap.ColumnSpansMax];
            for (int z = firstZ; z < firstZ + cells; z++)
            {
                runs.Clear();
                for (int x = firstX; x < firstX + cells; x++)
                    for (int i = Math.Min(map.GetColumn(x, z, spans), spans.Length); i-- > 0;)
                        Join(runs, new Block
                        {
                            MinX = x, MinZ = z, MaxX = x + 1, MaxZ = z + 1, Span = spans[i],
                        });
                foreach (Block run in runs) Join(blocks, run);
            }
            return blocks;
        }

        static void Join(List<Block> blocks, Block next)
        {
            for (int i = blocks.Count; i-- > 0;)
            {
                Block old = blocks[i];
                if (old.Span.Bottom != next.Span.Bottom || old.Span.Top != next.Span.Top) continue;
                bool alongX = old.MaxX == next.MinX && old.MinZ == next.MinZ &&
                    old.MaxZ == next.MaxZ;
                bool alongZ = old.MaxZ == next.MinZ && old.MinX == next.MinX &&
                    old.MaxX == next.MaxX;
                if (!alongX && !alongZ) continue;
                old.MaxX = next.MaxX;
                old.MaxZ = next.MaxZ;
                blocks[i] = old;
                return;
            }
            blocks.Add(next);
        }
    }
}
