"""What a lens gives before it is bought: field of view, depth of field and diffraction, for a thin lens."""

from dataclasses import dataclass

from imaging.errors import InputError

GREEN_NM = 550.0


@dataclass(frozen=True)
class Optics:
    pixel_um: float  # on the sensor
    mm_per_px: float  # on the part
    wavelength_nm: float = GREEN_NM

    @classmethod
    def of_lens(cls, pixel_um: float, focal_mm: float, distance_mm: float, wavelength_nm: float = GREEN_NM) -> "Optics":
        """`distance_mm` runs from the part to the lens's centre."""
        if distance_mm <= focal_mm:
            raise InputError(
                f"A {focal_mm:g} mm lens cannot focus at {distance_mm:g} mm. It must be further than that."
            )
        return cls(pixel_um, pixel_um / 1000 * (distance_mm - focal_mm) / focal_mm, wavelength_nm)

    @property
    def magnification(self) -> float:
        return self.pixel_um / 1000 / self.mm_per_px

    def distance_mm(self, focal_mm: float) -> float:
        return focal_mm * (1 + 1 / self.magnification)

    def focal_mm(self, distance_mm: float) -> float:
        return distance_mm / (1 + 1 / self.magnification)

    def depth_of_field_mm(self, f_number: float, blur_px: float) -> float:
        """The whole depth over which a point stays within a circle `blur_px` across."""
        circle_mm, magnification = blur_px * self.pixel_um / 1000, self.magnification
        return 2 * f_number * circle_mm * (magnification + 1) / magnification**2

    def f_number_for(self, depth_mm: float, blur_px: float) -> float:
        """The widest aperture that holds that depth."""
        return depth_mm / self.depth_of_field_mm(1, blur_px)

    def airy_px(self, f_number: float) -> float:
        """The diameter of the Airy disk, to its first dark ring, with the lens focused far away."""
        return 2.44 * self.wavelength_nm / 1000 * f_number / self.pixel_um

    def working_airy_px(self, f_number: float) -> float:
        """The same as focused: close up, the sensor lies further from the aperture."""
        return self.airy_px(f_number * (1 + self.magnification))
