//! Decoding image files.

use std::collections::BTreeSet;
use std::io::Cursor;

use heifer::heifer_isobmff::boxes::Property;
use heifer::heifer_isobmff::{FourCC, HeifFile};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, RgbaImage};
use sleuth_agent::Problem;
use sleuth_agent::text::count;
use tiff::tags::Tag;

use crate::input::InputFile;
use crate::{limits, program};

/// The pictures in an image file. Only a TIFF file has more than one.
pub(crate) struct Pages<'a> {
    input: &'a InputFile<'a>,
    bytes: Vec<u8>,
    tiff_pages: Vec<TiffPage>,
}

struct TiffPage {
    offset: u32,
    /// A pixel's height over its width. A fax may have half as many lines as it seems to.
    aspect: f64,
}

impl<'a> Pages<'a> {
    pub(crate) fn open(input: &'a InputFile<'a>) -> Result<Self, Problem> {
        let Some(media_type) = input.detected_type().filter(|found| found.starts_with("image/"))
        else {
            let hint = "give a PNG, JPEG, GIF, WebP, BMP, TIFF, HEIC or AVIF file";
            return Err(Problem::new(format!("{} is not an image", input.name)).hint(hint));
        };
        let bytes = input.bytes()?;
        let tiff_pages = if media_type == "image/tiff" {
            tiff_pages(&bytes).unwrap_or_default()
        } else {
            Vec::new()
        };
        Ok(Self { input, bytes, tiff_pages })
    }

    pub(crate) fn count(&self) -> u32 {
        self.tiff_pages.len().max(1).try_into().unwrap_or(u32::MAX)
    }

    /// The page `number`, counted from 1, the right way up, and whether it had to be turned.
    pub(crate) fn decode(&mut self, number: u32) -> Result<(DynamicImage, bool), Problem> {
        if !(1..=self.count()).contains(&number) {
            return Err(no_such_page(self.input, number, self.count()));
        }
        match self.input.detected_type() {
            Some("image/heic" | "image/heif" | "image/avif") => Ok((self.decode_heif()?, false)),
            Some("image/tiff") => self.decode_tiff(number as usize - 1),
            _ => {
                self.decode_common(&self.bytes)?.map_err(|error| self.input.corrupt("image", error))
            }
        }
    }

    /// The inner error is the decoder's own.
    fn decode_common(
        &self,
        bytes: &[u8],
    ) -> Result<Result<(DynamicImage, bool), ImageError>, Problem> {
        let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format();
        let mut reader = reader.map_err(|error| self.input.corrupt("image", error))?;
        let mut memory = image::Limits::default();
        memory.max_alloc = Some(limits::bytes(self.input.context.limits.memory_mb));
        reader.limits(memory);
        let mut decoder = match reader.into_decoder() {
            Ok(decoder) => decoder,
            Err(error) => return Ok(Err(error)),
        };
        self.check_size(decoder.dimensions())?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        Ok(DynamicImage::from_decoder(decoder).map(|mut image| {
            image.apply_orientation(orientation);
            (image, orientation != Orientation::NoTransforms)
        }))
    }

    fn check_size(&self, (width, height): (u32, u32)) -> Result<(), Problem> {
        let (name, most) = (self.input.name, self.input.context.limits.pixels);
        if u64::from(width) * u64::from(height) > most {
            return Err(Problem::new(format!(
                "{name} is {width}×{height}, over the limit of {most} pixels"
            ))
            .hint(crate::limits::raise("pixels")));
        }
        Ok(())
    }

    /// Decoders read a TIFF file's first page, so its header is made to point at the one wanted.
    fn decode_tiff(&mut self, index: usize) -> Result<(DynamicImage, bool), Problem> {
        let page = self.tiff_pages.get(index);
        if let (Some(page), Some([order, _, _, _, first @ ..])) =
            (page, self.bytes.first_chunk_mut::<8>())
        {
            *first =
                if *order == b'I' { page.offset.to_le_bytes() } else { page.offset.to_be_bytes() };
        }
        let (image, was_turned) = match self.decode_common(&self.bytes)? {
            Ok(decoded) => decoded,
            // Group 3 faxes and palette colours.
            Err(ImageError::Unsupported(_)) => (self.decode_by_ffmpeg("tiff_pipe")?, false),
            Err(error) => return Err(self.input.corrupt("image", error)),
        };
        let Some(page) = page.filter(|page| (1.5..4.0).contains(&page.aspect) && !was_turned)
        else {
            return Ok((image, was_turned));
        };
        let size = (image.width(), (f64::from(image.height()) * page.aspect) as u32);
        self.check_size(size)?;
        Ok((image.resize_exact(size.0, size.1, image::imageops::Triangle), false))
    }

    /// HEIC and AVIF are the same container, with different codecs.
    fn decode_heif(&self) -> Result<DynamicImage, Problem> {
        let file =
            HeifFile::parse(&self.bytes).map_err(|error| self.input.corrupt("image", error))?;
        let (mut size, mut quarters) = ((0, 0), 0);
        for property in file.item_properties(file.primary_id).into_iter().flatten() {
            match property {
                Property::ImageSize { width, height } => size = (*width, *height),
                Property::Rotation(turns) => quarters = *turns,
                _ => {}
            }
        }
        self.check_size(size)?;
        if !file.items.iter().any(|item| item.item_type == FourCC(*b"av01")) {
            let options =
                heifer::Options { max_threads: 2, max_pixels: self.input.context.limits.pixels };
            let image = heifer::decode_rgba8(&self.bytes, &options)
                .map_err(|error| self.input.corrupt("image", error))?;
            let image = RgbaImage::from_raw(image.width, image.height, image.data);
            return image
                .map(Into::into)
                .ok_or_else(|| self.input.corrupt("image", "its size is wrong"));
        }
        let mut image = self.decode_by_ffmpeg("mov")?;
        // Of an image that is stored in tiles, ffmpeg gives one.
        if (image.width(), image.height()) != size {
            let message = format!("{} is stored in tiles, which cannot be read", self.input.name);
            return Err(Problem::new(message).hint("convert it to PNG or JPEG"));
        }
        (0..quarters).for_each(|_| image.apply_orientation(Orientation::Rotate270));
        Ok(image)
    }

    fn decode_by_ffmpeg(&self, format: &str) -> Result<DynamicImage, Problem> {
        let png = program::ffmpeg_picture(self.input.context, format, &self.bytes).map_err(
            |problem| {
                let message =
                    format!("cannot read the image {}: {}", self.input.name, problem.message);
                Problem::new(message)
                    .hint("it needs ffmpeg 5.1 or later; or convert it to PNG or JPEG")
            },
        )?;
        Ok(self.decode_common(&png)?.map_err(|error| self.input.corrupt("image", error))?.0)
    }
}

pub(crate) fn no_such_page(input: &InputFile, number: u32, pages: u32) -> Problem {
    let hint = format!("it has {}, counted from 1", count(pages, "page"));
    Problem::new(format!("{} has no page {number}", input.name)).hint(hint)
}

fn tiff_pages(bytes: &[u8]) -> Option<Vec<TiffPage>> {
    let mut decoder = tiff::decoder::Decoder::new(Cursor::new(bytes)).ok()?;
    let (mut pages, mut seen, mut next) = (Vec::new(), BTreeSet::new(), decoder.ifd_pointer());
    while let Some(pointer) = next.filter(|pointer| seen.insert(pointer.0)) {
        let mut page = TiffPage { offset: pointer.0.try_into().ok()?, aspect: 1.0 };
        // A page that cannot be found is still counted, and says so when it is read.
        let Ok(directory) = decoder.read_directory(pointer) else {
            pages.push(page);
            break;
        };
        next = directory.next();
        let mut tags = decoder.read_directory_tags(&directory);
        let mut resolution = |tag| match tags.get_tag(tag) {
            Ok(tiff::decoder::ifd::Value::Rational(dots, per)) => f64::from(dots) / f64::from(per),
            _ => f64::NAN,
        };
        page.aspect = resolution(Tag::XResolution) / resolution(Tag::YResolution);
        let is_thumbnail = tags.get_tag_u32(Tag::NewSubfileType).is_ok_and(|kind| kind & 1 == 1);
        pages.extend((!is_thumbnail).then_some(page));
    }
    Some(pages)
}
